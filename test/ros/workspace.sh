#!/usr/bin/env bash
# Builds the workspace with colcon and runs a command in it: test/ros/workspace.sh python -m pytest test/ros
# It uses an installed ROS 2 if there is one, and otherwise the wheels. All that it makes is in $ROS_VENV.
set -eo pipefail
cd "$(dirname "$0")/../.."
python=${PYTHON:-python3}
venv=${ROS_VENV:-$PWD/.venv-ros}

run_without_ros() {
    export FISHGAUGE_NO_ROS=$1 PATH=$PWD/${VENV:-.venv}/bin:$PATH
    echo "No ROS 2 here: $FISHGAUGE_NO_ROS." >&2
    [ "$(uname -m)" = x86_64 ] || unset FISHGAUGE_SKIPS_FAIL
    shift
    exec "$@"
}

can_compile() {
    local include
    include=$("$python" -c 'import sysconfig; print(sysconfig.get_path("include"))')
    command -v cmake >/dev/null && command -v g++ >/dev/null && [ -f "$include/Python.h" ]
}

install_compiler() {
    local root=()
    [ "$(id -u)" = 0 ] || root=(sudo)
    command -v apt-get >/dev/null && echo "Installing Debian's cmake, g++ and python3-dev" &&
        "${root[@]}" apt-get update &&
        "${root[@]}" apt-get install -y --no-install-recommends cmake g++ make python3-dev
}

# The libraries that fishgauge needs. Its own code comes from colcon, as it does for a user.
install_libraries() {
    "$venv/bin/python" -m pip install --quiet --disable-pip-version-check "$@" . pytest pytest-xdist hypothesis
    "$venv/bin/python" -m pip uninstall --quiet --yes fishgauge
}

set_up_installed() {
    "$python" -m venv --clear --system-site-packages "$venv"
    install_libraries "numpy==$("$python" -c 'import numpy; print(numpy.__version__)')" colcon-ros colcon-bash
}

set_up_wheels() {
    local python_h numpy_h
    "$python" -m venv --clear "$venv"
    install_libraries --requirement test/ros/wheels.txt
    # The wheels name the include folders of the machine that built them.
    python_h=$("$venv/bin/python" -c 'import sysconfig; print(sysconfig.get_path("include"))')
    numpy_h=$("$venv/bin/python" -c 'import numpy; print(numpy.get_include())')
    sed -i -E -e "s#/opt/python/[^;\"]*/numpy/[^;\"]*#$numpy_h#" -e "s#/opt/python/[^;\"]*#$python_h#" \
        "$venv"/share/*/cmake/*_pyExport.cmake
}

if [ -z "$ROS_DISTRO" ] && [ -f /opt/ros/jazzy/setup.bash ]; then
    source /opt/ros/jazzy/setup.bash
fi
if [ -n "$ROS_DISTRO" ]; then
    kind=installed python=/usr/bin/python3 packages=(src)
elif [ "$(uname -sm)" = "Linux x86_64" ]; then
    kind=wheels packages=(src test/ros/tf2_msgs)
    export AMENT_PREFIX_PATH=$venv CMAKE_PREFIX_PATH=$venv
else
    run_without_ros "none is installed, and its wheels are for x86-64 Linux only" "$@"
fi
can_compile || { install_compiler && can_compile; } ||
    run_without_ros "building its messages needs cmake, g++ and Python's headers" "$@"

wanted=$({ echo "$kind $venv"; "$python" --version; cat test/ros/{wheels.txt,workspace.sh}; grep '^    ".*[<>=]' pyproject.toml; } | cksum)
if [ "$(cat "$venv/.installed" 2>/dev/null)" != "$wanted" ]; then
    echo "Setting up ROS 2 ($kind) in $venv"
    "set_up_$kind"
    echo "$wanted" >"$venv/.installed"
fi

source "$venv/bin/activate"
python -m colcon --log-base /dev/null build --base-paths "${packages[@]}" \
    --build-base "$venv/workspace/build" --install-base "$venv/workspace/install" \
    --cmake-args -DPython3_EXECUTABLE="$venv/bin/python" --no-warn-unused-cli >"$venv/build.log" 2>&1 ||
    { cat "$venv/build.log"; exit 1; }
source "$venv/workspace/install/setup.bash"
exec "$@"
