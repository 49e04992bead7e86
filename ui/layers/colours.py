"""The colours that the map, the report and the film share."""

EXIT = "#12a150"
JAM = "#7a0019"
QUEUE, DENSE, CRUSH = "#f58a3c", "#d7191c", "#40002b"  # up to 4 persons/m², up to 5, and above
WALL = "#e6d5bd"
WALL_OUTLINE = "#c4ad8d"
LEFT_BEHIND = "#a3128c"
STOP, GATE, ONE_WAY, TRAIN = "#0097a7", "#8a5a1e", "#46525f", "#06421f"
