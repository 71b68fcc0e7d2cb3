"""A method of your own. Try it: `./run npo-arena train --preset quick --method trainers/best_of.py`."""

from statistics import fmean

import npo_arena as arena


class BestOf(arena.Trainer):
    name = "best_of"

    episodes: int = 24  # A field is a setting, under [best_of] in a preset.

    def train(self, run: arena.Run, start: arena.Policy) -> arena.Policy:
        """Ask for blind rewordings of the first prompt, and keep whichever plays best."""
        boards, tried, policy = run.draw(self.episodes), [], start
        while True:
            tried.append((fmean(episode.score for episode in run.play(policy, boards)), policy))
            run.offer(best := max(tried, key=lambda each: each[0])[1])
            if run.left < self.episodes:
                return best
            request = "Improve this instruction for a player of games. Answer in a code block.\n\n"
            prompts = {name: arena.rewrite(run, old, request + old) for name, old in start.prompts.items()}
            policy = arena.Policy(prompts)
