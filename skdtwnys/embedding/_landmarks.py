"""The limit on landmarks."""

MAX_LANDMARKS = 20_000


def check_landmark_count(n_landmarks: int) -> None:
    if n_landmarks > MAX_LANDMARKS:
        raise ValueError(
            f"{n_landmarks:,} landmarks need matrices of {8 * n_landmarks**2 / 1e9:,.1f} GB each; "
            f"n_landmarks is limited to {MAX_LANDMARKS:,}."
        )
