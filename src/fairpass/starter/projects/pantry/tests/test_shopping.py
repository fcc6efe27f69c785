import unittest

from pantry.shopping import shopping_list


class Shopping(unittest.TestCase):
    def test_adds_up(self):
        self.assertEqual(shopping_list({"flour": "1 kg"}, {"flour": "200 g"}), {"flour": (1200, "g")})

    def test_nothing(self):
        self.assertEqual(shopping_list(), {})
