"""What went wrong in the made-up world, and how many messages that may cost its owner.

A cause that lost nothing may cost none. Any other may cost one when it begins, one a day, and one when it ends.
"""

from dataclasses import dataclass, field

SECOND, MINUTE, HOUR, DAY = 1_000, 60_000, 3_600_000, 86_400_000
FLAPPING = 7 * HOUR  # what is back within this time comes and goes, and may be taken never to have ended


class Broken(AssertionError):
    """The promise does not hold."""


@dataclass(eq=False)
class Cause:
    kind: str
    began: int
    until: int  # its victims may go on suffering after this, until each has worked again
    word: str | None = None  # by which a message speaks of it, if it is no single job's fault
    upsets_all: bool = False  # so any message may be about it
    is_absence: bool = False  # no gateway was at work, so there was nothing to tell meanwhile
    did_harm: bool = False
    told_at: int | None = None
    victims: set = field(default_factory=set)  # by name
    suffering: set = field(default_factory=set)
    symptoms: set = field(default_factory=set)  # an owner cannot know that two of these have one cause
    last_symptom: object = None

    def comes_and_goes(self, now):
        """That is worth two more messages in a day: that it does, and that it has settled."""
        self.symptoms |= {(word, now // DAY) for word in ("it is back", "it has settled")}

    def is_recent(self, now):
        return bool(self.suffering) or now - self.until < FLAPPING

    def explains(self, text, names):
        return self.upsets_all or bool(names & self.victims) or (self.word is not None and self.word in text)

    def allowance(self, end):
        """The time from which each of its messages may be sent."""
        over = end if self.suffering else self.until
        daily = range(self.began + DAY - HOUR, over, DAY)
        return [self.began] * (1 + max(len(self.symptoms), 1)) + list(daily) if self.did_harm else []


def check_noise(causes, alerts, end):
    """Raises unless each alert, a (time, text, names), can be charged to a cause that it speaks of."""
    allowed = [(cause, since) for cause in causes for since in cause.allowance(end)]
    choices = [
        [place for place, (cause, since) in enumerate(allowed) if since <= at and cause.explains(text, names)]
        for at, text, names in alerts
    ]
    charged = {}

    def charge(alert, tried):
        """Find it a place, moving earlier alerts to other causes if need be."""
        for place in choices[alert]:
            if place not in tried:
                tried.add(place)
                if place not in charged or charge(charged[place], tried):
                    charged[place] = alert
                    return True
        return False

    for alert, (_, text, _) in enumerate(alerts):
        if not choices[alert]:
            raise Broken(f"Told though nothing was lost: {text!r}")
        if not charge(alert, set()):
            raise Broken(f"More messages than causes and days: {text!r}")
