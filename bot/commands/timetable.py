"""From "weekdays 09:00" to a cron expression."""

import re

from bot.errors import UnstuckError
from bot.schedule import check_cron
from bot.words import clip

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_PERIODS = {"daily": "*", "day": "*", "weekdays": "mon-fri", "weekday": "mon-fri", "weekly": "mon"}
_TIME = re.compile(r"([0-9]{1,2})(?:[:.]([0-9]{2}))?(am|pm)?")
_USAGE = "Say weekdays 09:00, daily 8am, weekly fri 16:00, or a cron expression."


def cron_for(words: list[str]) -> str:
    typed = " ".join(words).lower()
    if re.match(r"[0-9*@]", typed) and (len(typed.split()) > 2 or typed.startswith("@")):
        try:
            return check_cron(typed)
        except ValueError as error:
            raise UnstuckError(f"{error}. {_USAGE}") from None
    period, days, hour, minute = "", [], 9, 0
    for word in re.sub(r" (am|pm)\b", r"\1", typed).replace(",", " ").split():
        if word in _PERIODS:
            period = _PERIODS[word]
        elif len(word) >= 3 and (day := next((each for each in _DAYS if f"{each}s".startswith(word)), None)):
            days.append(day[:3])
        elif (time := _TIME.fullmatch(word)) and int(time[1]) < (13 if time[3] else 24) and int(time[2] or 0) < 60:
            hour, minute = int(time[1]) % 12 + 12 * (time[3] == "pm") if time[3] else int(time[1]), int(time[2] or 0)
        elif word not in ("at", "on", "every", "and"):
            raise UnstuckError(f'I cannot read "{clip(word, 30)}" as a day or a time. {_USAGE}')
    if not period and not days:
        raise UnstuckError(_USAGE)
    return f"{minute} {hour} * * {','.join(days) or period}"
