"""What a reply cost."""

from contextlib import suppress

from fairpass.core.solving import Price, Reply


def dollars_for(reply: Reply, model: str, base_url: str, price: Price | None) -> float | None:
    """By the user's price, or the endpoint's own bill, or else the list price of a model of that name."""
    if price:
        return price.of(reply.input_tokens, reply.cached_tokens, reply.output_tokens)
    if reply.dollars is not None:
        return reply.dollars

    import genai_prices

    usage = genai_prices.Usage(
        input_tokens=reply.input_tokens,
        cache_read_tokens=reply.cached_tokens,
        output_tokens=reply.output_tokens,
    )
    for provider in (base_url, None):
        with suppress(LookupError):
            return float(genai_prices.calc_price(usage, model, provider_api_url=provider).total_price)
    return None
