"""Okabe and Ito's palette, which stays distinct under common kinds of colour blindness, and three greys."""

BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY = "#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9"
INK, GREY, FAINT = "#1F2430", "#7A808C", "#E6E8EC"
PALETTE = (BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY)
