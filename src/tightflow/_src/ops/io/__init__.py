"""Files, records and the formats inside them."""
