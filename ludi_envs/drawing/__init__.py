"""Pictures are described once, as scenes, and then painted as pixels or written as SVG."""
