"""Reads nnp's SVG files back with an XML parser, and checks what they show."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

NNP = os.environ["NNP"]


class Drawing:
    def __init__(self, script: str) -> None:
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run([NNP], input='let out = "a.svg"\n' + script, text=True, check=True, cwd=folder)
            self.root = ElementTree.parse(Path(folder, "a.svg")).getroot()

    def all(self, tag: str) -> list[ElementTree.Element]:
        return self.root.findall(f".//{{*}}{tag}")

    def text_place(self, content: str, coordinate: str) -> float:
        (label,) = (each for each in self.all("text") if each.text == content)
        return float(label.attrib[coordinate])


def points_of(shape: ElementTree.Element) -> list[complex]:
    return [complex(*map(float, pair.split(","))) for pair in shape.attrib["points"].split()]


class Files(unittest.TestCase):
    def test_text_stays_text(self) -> None:
        drawing = Drawing('plot([1, 2], [3, 4], title = "</text><script>&amp; é", labels = ["a\\tb"], file = out)')
        self.assertLessEqual({"</text><script>&amp; é", "a b"}, {each.text for each in drawing.all("text")})
        self.assertEqual(drawing.all("script"), [])

    def test_what_xml_cannot_hold_becomes_a_space(self) -> None:
        drawing = Drawing('plot([1, 2], title = "a\x1bb\uffffc", file = out)')
        self.assertIn("a b c", {each.text for each in drawing.all("text")})

    def test_long_names_all_stand_at_their_places(self) -> None:
        drawing = Drawing('plot(["the long name of day {day}" for day in 0..7], 0..7, file = out)')
        for day, dot in enumerate(drawing.all("circle")[1:], 1):
            self.assertAlmostEqual(drawing.text_place(f"the long name of day {day}", "x"), float(dot.attrib["cx"]), 2)
        self.assertLess(
            drawing.text_place("the long name of day 0", "y"), drawing.text_place("the long name of day 1", "y")
        )

    def test_a_long_line_is_thinned_but_keeps_its_spikes(self) -> None:
        drawing = Drawing("let y = zeros(200000)\ny[[50001, 150001]] = [1, -1]\nplot(y, file = out)")
        lines = [points_of(each) for each in drawing.all("polyline") if each.attrib["stroke"] == "#0072b2"]
        self.assertEqual([line[-1] for line in lines[:-1]], [line[0] for line in lines[1:]])
        points = sorted((point for line in lines for point in line), key=lambda point: point.imag)
        self.assertLess(len(points), 5000)
        for spike, x, y in [(points[0], "50000", "1.0"), (points[-1], "150000", "-1.0")]:
            self.assertAlmostEqual(spike.real, drawing.text_place(x, "x"), delta=0.1)
            self.assertAlmostEqual(spike.imag, drawing.text_place(y, "y"), delta=5)

    def test_whole_numbers_get_whole_ticks(self) -> None:
        drawing = Drawing("plot([50, 70], file = out)")
        self.assertEqual([each.text for each in drawing.all("text")][-2:], ["0", "1"])

    def test_many_curves_differ_in_colour(self) -> None:
        drawing = Drawing("plot(normal([21, 2]), file = out)")
        self.assertEqual(len({dot.attrib["fill"] for dot in drawing.all("circle")}), 21)

    def test_a_block_of_unknowns_stays_unknown(self) -> None:
        drawing = Drawing("hinton([[?, ?, ?, 1] for i in 0..1000], shape = [1, 4000], file = out)")
        self.assertEqual([each.text for each in drawing.all("text")].count("?"), 1000)

    def test_points_stand_at_their_ticks(self) -> None:
        drawing = Drawing('plot([1, 100, 1e4], [0, ?, 3], errors = [0, 0, 3], xscale = "log", file = out)')
        low, high = (complex(float(dot.attrib["cx"]), float(dot.attrib["cy"])) for dot in drawing.all("circle")[-2:])
        self.assertAlmostEqual(high.real, drawing.text_place("10000", "x"), 2)
        self.assertAlmostEqual((low.real + high.real) / 2, drawing.text_place("100", "x"), 2)
        self.assertAlmostEqual(low.imag - high.imag, drawing.text_place("0", "y") - drawing.text_place("3", "y"), 2)
        (bar,) = (points_of(line) for line in drawing.all("polyline") if line.attrib["stroke"] == "#0072b2")
        self.assertAlmostEqual(max(point.imag for point in bar), low.imag, 2)

    def test_hinton_areas_are_the_sizes(self) -> None:
        _, positive, negative = Drawing("hinton([[4, 0, -1]], file = out)").all("polygon")
        sides = [abs(points_of(square)[1] - points_of(square)[0]) for square in (positive, negative)]
        self.assertAlmostEqual(sides[0], 2 * sides[1], 2)
        self.assertEqual((positive.attrib["fill"], negative.attrib["fill"]), ("#ffffff", "#222222"))

    def test_an_inhibitory_input_ends_in_a_dot(self) -> None:
        drawing = Drawing("network N { input a : binary; output y : binary; a -| y }\ndiagram(N, file = out)")
        (dot,) = drawing.all("circle")
        middle = (drawing.text_place("a", "x") + drawing.text_place("y ≥ 0", "x")) / 2
        self.assertGreater(float(dot.attrib["cx"]), middle)

    def test_extreme_values_give_finite_places(self) -> None:
        for values in ["[1, 1]", "[?, ?]", "[0, 1e-320]", "[-1e308, 1e308]", "[inf, 2]", "[1e15, 1e15 + 1]", "[7]"]:
            for call in ["plot(v, v", 'plot(v, v, style = "bars"', "hinton(v", "image(v"]:
                drawing = Drawing(f"let v = {values}\n{call}, file = out)")
                for element in drawing.root.iter():
                    self.assertNotRegex(" ".join(element.attrib.values()), "nan|inf", f"{call} of {values}")
