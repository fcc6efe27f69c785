"""Shopping lists."""

from pantry.amounts import Amount, parse_amount


def shopping_list(*recipes):
    """Add up recipes, each a mapping from an ingredient to its amount."""
    needed = {}
    for recipe in recipes:
        for name, written in recipe.items():
            amount = parse_amount(written)
            earlier = needed[name].size if name in needed else 0
            needed[name] = Amount(earlier + amount.size, amount.unit)
    return needed
