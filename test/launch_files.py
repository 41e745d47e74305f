"""Works out what an XML launch file starts, for where ROS's own `launch` cannot be had.

It knows only what our files use, and fails on anything else.
"""

import re
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import yaml


class Start(NamedTuple):
    package: str | None  # None for a plain command
    executable: str
    arguments: list[str]
    parameters: list[Path | dict]  # files and values; the later wins
    fate: str = ""  # when it ends: respawn, shutdown or neither


class Launch:
    def __init__(self, path, find_share, environment, **arguments):
        self.environment, self.starts, self._values = dict(environment), [], dict(arguments)
        self._find_share, self.arguments = find_share, set()
        self._read(path)
        assert set(arguments) <= self.arguments

    def _read(self, path):
        for element in ElementTree.parse(path).getroot():
            if _is_true(self._text(element.get("if", "true"))) and not _is_true(
                self._text(element.get("unless", "false"))
            ):
                getattr(self, f"_{element.tag}")(element, lambda name, e=element: self._text(e.get(name, "")))

    def _include(self, _, get):
        self._read(get("file"))

    def _arg(self, _, get):
        self.arguments.add(get("name"))
        self._values.setdefault(get("name"), get("default"))

    def _let(self, _, get):
        self._values[get("name")] = get("value")

    def _set_env(self, _, get):
        self.environment[get("name")] = get("value")

    def _executable(self, element, _):
        command, *arguments = self._words(element.get("cmd"))[0]
        self.starts.append(Start(None, command, arguments, []))

    def _node(self, element, get):
        arguments = [*self._words(element.get("args", ""))[0], "--ros-args"]
        rules, parameters = [f"__node:={get('name')}", f"__ns:=/{get('namespace')}"], []
        for child in element:
            fields = {name: self._text(value) for name, value in child.attrib.items()}
            if child.tag == "remap":
                rules.append(f"{fields['from']}:={fields['to']}")
            elif "from" in fields:
                parameters.append(Path(fields["from"]))
            else:
                value = fields["value"] if fields.get("type") == "str" else yaml.safe_load(fields["value"])
                parameters.append({fields["name"]: value})
        arguments += [word for rule in rules for word in ("-r", rule)]
        fate = get("on_exit") + "respawn" * (get("respawn") == "true")
        self.starts.append(Start(get("pkg"), get("exec"), arguments, parameters, fate))

    def _text(self, text):
        return self._until(text, "")[0]

    def _until(self, text, ends):
        """Substitute up to one of `ends`. Gives that, and the rest."""
        done = ""
        while text and text[0] not in ends:
            if text.startswith("$("):
                (name, *arguments), text = self._words(text[2:])
                done += self._substitute(name, *arguments)
            else:
                done, text = done + text[0], text[1:]
        return done, text

    def _words(self, text):
        words = []
        while (text := text.lstrip()) and text[0] != ")":
            is_quoted, before = text[0] == "'", text
            word, text = self._until(text[1:], "'") if is_quoted else self._until(text, " )")
            assert not is_quoted or before.index("'", 1) == len(before) - len(text), "quotes cannot nest"
            words.append(word)
            text = text[is_quoted:]
        return words, text[1:]

    def _substitute(self, name, first, *rest):
        found = {
            "var": lambda: self._values[first],
            "env": lambda: self.environment.get(first, *rest),
            "find-pkg-share": lambda: self._find_share(first),
            "if": lambda: rest[not _is_true(first)],
            "not": lambda: not _is_true(first),
            "and": lambda: _is_true(first) and _is_true(*rest),
            "or": lambda: _is_true(first) or _is_true(*rest),
            "not-equals": lambda: first != (rest[0] or "[]"),  # as launch reads ''
        }[name]()
        return str(found).lower() if isinstance(found, bool) else str(found)


def _is_true(text):
    assert re.fullmatch("true|false", text)
    return text == "true"
