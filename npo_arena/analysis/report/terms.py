"""What the page's labels mean. Each table and chart is followed by those that it uses."""

from collections.abc import Iterable

_MEANINGS = {
    "Answers": "how a chat API's move was read, since it has no trie",
    "Spent": "episodes of training and validation",
    "Failed": "test episodes that got no answer, and are left out",
    "Trained on": "test boards that it met in training, and are left out",
    "Met in training": "the share of its test decisions that it had seen word for word",
    "At reasoning limit": "the share of replies whose reasoning was cut off",
    "Mean": "its mean score on the test boards",
    "Skill": "0 is random play and 1 the reference player, with the corrected interval",
    "Blunders": "the share of its choices that threw value away, where that is known exactly",
    "Gain": "the mean difference in score on the same boards",
    "Gain, of the range": "the mean over the games of the gain, as a share of each game's range of scores",
    "Corrected interval": "a 95% interval, widened for the number of comparisons. The verdict goes by it",
    "Corrected p": "the p-value, multiplied by the number of comparisons",
    "Untrained": "that student's mean under the starting prompt",
    "Forfeits": "episodes that it lost by an illegal move",
    "Illegal replies": "replies that named no legal move",
    "Variance removed": "the share of the noise in the gain that playing the same boards saved",
    "Gain to detect": "a supposed true gain, which report --detect sets",
    "Boards needed": (
        "how many the verdict takes to detect that gain four times in five. "
        "Unknown if these boards showed no spread or repeat each other, and with several trainings"
    ),
    "Episodes": "those that this row's cost is for",
    "Student tokens in/out": "of the agent that is named first, read and written",
    "Requests": "to servers, with those that were tried again",
    "Dollars": "an estimate from the tokens and the listed price",
    "Rating": "on the Elo scale, where a lead of 200 wins 76% of the points and one of 400 wins 91%",
    "95% interval": "of its difference from the agent that is fixed at 0",
    "Lead over the next": "the difference from the row below, with its own 95% interval",
    "Tokens an episode": "read and written, on average",
    "Dollars an episode": "an estimate from the tokens and the listed price",
    "Local": "the probability of all actions below the branch, renormalised at each fork",
    "Global": "the same, renormalised once over whole actions",
    "Group's mean score": "of the episodes behind one update",
    "Entropy": "how undecided its draws are, in nats. Near 0 it has stopped exploring",
    "Gradient norm": "the size of the gradient, before it is cut",
    "Clip fraction": "the share of draws whose probability moved past the clip",
    "KL within a group": "how far the policy moved during one group's steps",
    "KL from untrained": "how far it is from the untrained student",
    "Ratio error": "how far the trainer's probabilities are from the sampler's. It should be near 0",
    "Reasoning tokens": "in one reply, on average",
}


def explain(labels: Iterable[str]) -> list[tuple[str, str]]:
    return [(label, _MEANINGS[label]) for label in labels if label in _MEANINGS]
