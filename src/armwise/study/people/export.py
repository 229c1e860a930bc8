"""The whole log as one table, a row for each person."""

import numpy as np
import pandas as pd

from armwise.journal.study import people
from armwise.study.ledger import Ledger
from armwise.study.people import members
from armwise.study.people.recruiting import selection
from armwise.study.people.roster import arm_frame, roster_frame, text_frame


def export(ledger: Ledger, retracted: bool) -> pd.DataFrame:
    settings, rows = ledger.settings, members.everyone(ledger, retracted)
    frame = arm_frame(settings, rows.roster.ids, rows.arms)
    frame[[outcome.name for outcome in ledger.measured]] = rows.measured
    frame = frame.join(roster_frame(ledger, rows.roster).drop(columns=list(settings.id)))
    if settings.eligible:
        frame.loc[rows.withdrawn, settings.eligible] = ""
    sources = {wave: source for wave, source, _ in people.waves(ledger.journal.sql)}
    times = {entry.number: entry.time for entry in ledger.journal.entries(retracted=True)}
    chances, weights = selection(ledger, rows)
    log = {
        "probability": rows.chances[np.arange(len(rows)), rows.arms],
        **{f"probability_{arm}": column for arm, column in zip(ledger.arms, rows.chances.T, strict=True)},
        **(
            {"selection_probability": chances, "selection_weight": weights}
            if ledger.number("recruit")
            else {}
        ),
        "wave": rows.waves,
        "source": np.array([sources[wave] for wave in rows.waves.tolist()], dtype=object),
        "entry": rows.entries,
        "time": np.array([times[entry] for entry in rows.entries.tolist()], dtype=object),
        "withdrawn": rows.withdrawn.astype(int),
    }
    # The user's own columns keep their names.
    renamed = {f"armwise_{name}" if name in frame else name: cells for name, cells in log.items()}
    return pd.concat([frame, text_frame(renamed)], axis=1)
