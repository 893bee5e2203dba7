"""flame_graph.py FILE: checks an SVG flame graph's markup and geometry, and lists what it shows.

It prints "TEXT" for each line outside the graph, and "PATH|WIDTH|HUE|LABEL|TOOLTIP" for each frame. A path comes from
where the frames lie, and a width is in percent of the whole.
"""
import sys
import unicodedata
from xml.etree import ElementTree

SVG = "{http://www.w3.org/2000/svg}"
SLACK = 1.2  # pixels, for the gaps between frames


def span(element: ElementTree.Element) -> tuple[float, float]:
    left = float(element.attrib["x"])
    return left, left + float(element.get("width") or element.attrib["textLength"])


def holds(outer: tuple[float, float], inner: tuple[float, float], slack: float = 0) -> bool:
    return outer[0] - slack <= inner[0] and inner[1] <= outer[1] + slack


def hue(fill: str) -> str:
    red, green, blue = bytes.fromhex(fill[1:])
    if fill in ("#e6e7ea", "#e4e6ea"):
        return "grey"
    if red > blue > green:
        return "pink"
    if red > green > blue:
        return "orange"
    if blue > red > green:
        return "violet"
    return "green" if green > blue else "blue" if blue - red > 30 else "slate"


def check_text(text: ElementTree.Element, room: tuple[float, float]) -> None:
    """It fits, and was not squeezed to that end: a monospaced letter is 0.6 of the font's size."""
    words = text.text or ""
    columns = sum(2 if unicodedata.east_asian_width(c) in "WF" else not unicodedata.combining(c) for c in words)
    assert holds(room, span(text)), f"{words} overflows"
    assert float(text.attrib["textLength"]) >= 7.2 * columns, f"{words} is squeezed"


def main() -> None:
    root = ElementTree.parse(sys.argv[1]).getroot()
    page = (0.0, float(root.attrib["width"]))
    callers: list[tuple[float, tuple[float, float], str]] = []
    ends: dict[float, float] = {}

    assert {e.tag.removeprefix(SVG) for e in root.iter()} <= {"svg", "title", "rect", "text", "g"}
    for text in root.findall(SVG + "text"):
        check_text(text, page)
        print(text.text)
    for frame in root.findall(SVG + "g"):
        box = frame.findall(SVG + "rect")[0]
        top, room = float(box.attrib["y"]), span(box)
        name, *details = frame.findtext(SVG + "title", "").split("\n")
        labels = frame.findall(SVG + "text")

        callers = [caller for caller in callers if caller[0] < top]
        assert holds(callers[-1][1] if callers else page, room, SLACK), f"{name} juts out of its caller"
        assert room[0] >= ends.get(top, 0) - SLACK, f"{name} overlaps its neighbour"
        assert top + float(box.attrib["height"]) < float(root.attrib["height"])
        ends[top] = room[1]
        callers.append((top, room, name))
        free = room
        for label in labels:
            check_text(label, free)
            free = (span(label)[1], room[1])
        share = (room[1] - room[0] + 1) / (callers[0][1][1] - callers[0][1][0] + 1)
        print(";".join(caller[2] for caller in callers), round(100 * share), hue(box.attrib["fill"]),
              " ".join(label.text or "" for label in labels), " / ".join(details), sep="|")


main()
