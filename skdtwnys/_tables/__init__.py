"""Tables as people hold them, read column by column. Whatever would need a guess is refused."""
