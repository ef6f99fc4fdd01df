"""The colours that the pictures of all games share."""

PAPER, WHITE, INK, GREY, PALE = "#faf7f0", "#ffffff", "#20242c", "#5d6470", "#d9d4c7"
GOLD = "#f5c132"
SEAT_COLOURS = (
    "#7b3fb8", "#c85200", "#00797f", "#b8287a", "#6b6410", "#35508f", "#7a4630", "#4c5560",
)  # fmt: skip
