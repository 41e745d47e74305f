"""Network cameras on loopback, which can be killed and started again at the same address."""

import base64
import io
import itertools
import socket
import threading
import time
from contextlib import suppress

import av
import cv2

PASSWORD = "s3cret-w0rd"
_CREDENTIALS = base64.b64encode(f"admin:{PASSWORD}".encode())


class NetworkCamera:
    """Each connection gets `pictures` again and again, at `fps`. It asks for the password."""

    scheme = "http"

    def __init__(self, pictures, fps=10):
        self._pictures, self._fps, self._port = pictures, fps, 0
        self.start()

    @property
    def address(self):
        return f"{self.scheme}://admin:{PASSWORD}@127.0.0.1:{self._port}/stream?pwd={PASSWORD}"

    def start(self):
        listener, self._is_dead = socket.create_server(("127.0.0.1", self._port)), threading.Event()
        self._port = listener.getsockname()[1]
        self._thread = threading.Thread(target=self._serve, args=[listener], daemon=True)
        self._thread.start()

    def kill(self):
        self._is_dead.set()
        self._thread.join()

    def _serve(self, listener):
        listener.settimeout(0.05)
        with listener:
            while not self._is_dead.is_set():
                with suppress(OSError, av.FFmpegError), listener.accept()[0] as client:
                    client.settimeout(10)
                    self._talk(client, client.makefile("rb"))

    def _paced(self):
        start_s = time.monotonic()
        for number, picture in enumerate(itertools.cycle(self._pictures)):
            if self._is_dead.wait(max(0, start_s + number / self._fps - time.monotonic())):
                return
            yield picture

    def _talk(self, client, reader):
        if _CREDENTIALS not in _request(reader):
            client.sendall(b'HTTP/1.0 401 No\r\nWWW-Authenticate: Basic realm="camera"\r\n\r\n')
            return
        client.sendall(b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace;boundary=next\r\n\r\n")
        for picture in self._paced():
            jpeg = cv2.imencode(".jpg", picture)[1].tobytes()
            client.sendall(b"--next\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(jpeg))
            client.sendall(jpeg + b"\r\n")


class RtspCamera(NetworkCamera):
    """H.264 over RTP, interleaved on the RTSP connection."""

    scheme = "rtsp"
    _SESSION = b"v=0\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\na=fmtp:96 packetization-mode=1\r\n"

    def _talk(self, client, reader):
        for number in itertools.count(1):
            if not (request := _request(reader)):
                return
            status, more, body = b"200 OK", b"Session: 1", b""
            if _CREDENTIALS not in request:
                status, more = b"401 Unauthorized", b'WWW-Authenticate: Basic realm="camera"'
            elif request.startswith(b"DESCRIBE"):
                more, body = b"Content-Length: %d" % len(self._SESSION), self._SESSION
            elif request.startswith(b"SETUP"):
                more += b"\r\nTransport: RTP/AVP/TCP;unicast;interleaved=0-1"
            client.sendall(b"RTSP/1.0 %s\r\nCSeq: %d\r\n%s\r\n\r\n%s" % (status, number, more, body))
            if request.startswith(b"PLAY"):
                return self._play(client)

    def _play(self, client):
        options = {"tune": "zerolatency", "preset": "ultrafast", "g": "5", "crf": "16"}
        with av.open(_Interleaved(client), "w", format="rtp", buffer_size=1400, options=_RTP) as container:
            stream = container.add_stream("libx264", rate=self._fps, options=options)
            stream.codec_context.height, stream.codec_context.width = self._pictures[0].shape[:2]
            for picture in self._paced():
                container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "bgr24")))


_RTP = {"rtpflags": "skip_rtcp", "packetsize": "1400"}


class _Interleaved(io.RawIOBase):
    def __init__(self, client):
        self._client = client

    def writable(self):
        return True

    def write(self, packet):
        self._client.sendall(b"$\0" + len(packet).to_bytes(2, "big") + packet)
        return len(packet)


def _request(reader):
    return b"".join(itertools.takewhile(bytes.strip, reader))
