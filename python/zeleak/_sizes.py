def in_words(size: int) -> str:
    power = min((max(abs(size), 1).bit_length() - 1) // 10, 4)
    return f"{size} bytes" if power == 0 else f"{size / 1024**power:.4g} {'KMGT'[power - 1]}iB"
