"""Reads a picture as the player does: the cells from its still, and the rest from its scene."""

import base64
import html
import json
import re
from xml.etree import ElementTree


def still_in(markup):
    return base64.b64decode(re.search(r"base64,([^\"]*)", markup)[1]).decode()


def scene(picture):
    return json.loads(html.unescape(re.search(r'data-scene="([^"]*)"', picture.live())[1]))


def texts(picture):
    """What stands in each cell that can be pointed at."""
    cells = ElementTree.fromstring(picture.still()).iterfind(".//*[@data-k]")
    return [" ".join(cell.itertext()) for cell in cells]


def cells(picture):
    """Each cell's caption, and the text in it."""
    return list(zip(scene(picture)["captions"], texts(picture), strict=True))


def flights(picture):
    """For each beat, the text of the cells that set out."""
    played, text = scene(picture), texts(picture)
    return [
        " ".join(text[s] for move in played["moves"] if move[0] == beat for s in move[2])
        for beat in range(len(played["beats"]))
    ]
