"""Reading the lines, grids and counts of an observation."""

import re


def read_lines(observation: str) -> list[str]:
    """The lines that follow the rules."""
    return observation.rpartition("\n\n")[2].splitlines()


def read_grid(observation: str) -> list[list[str]]:
    """The cells of a grid that has no labels and one line below it."""
    return [line.split() for line in read_lines(observation)[:-1]]


def read_labelled_rows(observation: str) -> list[list[str]]:
    """The words after the label, for each line that starts with a number or a letter and a colon."""
    return [row[1].split() for line in read_lines(observation) if (row := re.match(r" *(?:\d+|\w): (.*)", line))]


def read_count(observation: str, label: str) -> int:
    """The number that follows the label and a colon."""
    return int(re.findall(rf"{label}: (\d+)", observation)[-1])
