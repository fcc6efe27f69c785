import unittest

from pantry.amounts import parse_amount


class Amounts(unittest.TestCase):
    def test_units(self):
        self.assertEqual(parse_amount("2 kg"), (2000, "g"))

    def test_pieces(self):
        self.assertEqual(parse_amount("3"), (3, ""))

    def test_fraction(self):
        self.assertEqual(parse_amount("1/2 l"), (500, "ml"))
