"""Record these games' playthroughs, and rewrite the list of games: `./run python tests/record.py GAME...`."""

import sys

from support import game_list, playthroughs

playthroughs.use_test_words()
for name in sys.argv[1:]:
    (playthroughs.FOLDER / f"{name}.txt").write_text(playthroughs.playthrough(name), encoding="utf-8")
game_list.PAGE.write_text(game_list.page(), encoding="utf-8")
