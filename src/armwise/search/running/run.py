"""Take a search's sheets and measure them, until it ends."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from armwise.core.arrays import as_count, as_positive
from armwise.core.errors import ArmwiseError
from armwise.core.outcomes import Outcome
from armwise.options.running import RunOptions
from armwise.report.running import run_bar
from armwise.results.search import SearchStatus
from armwise.search.running.batches import Batch, batch_of, next_batch, run_table
from armwise.search.running.calls import Answer, Caller, check_possible
from armwise.search.running.command import Command
from armwise.search.running.failures import Watch, worth_retrying
from armwise.search.running.periods import Period
from armwise.search.running.storing import Store, Transaction
from armwise.search.running.workers import workers
from armwise.search.state.ledger import Ledger
from armwise.search.status.findings import status


def run(transaction: Transaction, options: RunOptions) -> SearchStatus:
    jobs = as_count(options.jobs, "--jobs", least=1)
    left = math.inf if options.limit is None else as_count(options.limit, "--limit", least=1)
    with transaction(False) as replay:
        ledger = replay.ledger
        caller, watch, totals = _caller(ledger, options), Watch(ledger), ledger.by_totals
        batch = batch_of(ledger, worth_retrying(ledger)) if options.retry and not totals else None

    runs = Store(transaction)

    def latest() -> SearchStatus:
        with transaction(False) as replay:
            return status(replay)

    def take(batch: Batch, keep: Callable[[Answer], None], answer: Answer) -> None:
        check_possible(answer, caller.outcomes)
        keep(answer)
        bar.advance()
        at = batch.numbers.searchsorted(answer.run)
        watch.see(answer, batch.points[at], batch.failed_before[at])

    with workers(caller, jobs, options.processes, options.scheduler) as each, run_bar(latest) as bar:
        while left > 0:
            if batch is None:
                with transaction(True) as replay:
                    batch = next_batch(replay)
            if batch is None:
                break
            size = int(min(len(batch.numbers), left))
            bar.begin(size)
            with Period(transaction, batch) if totals else runs as store:
                calls = zip(batch.numbers[:size].tolist(), batch.rows(size), strict=True)
                each(calls, partial(take, batch, store.add))
            batch, left = None, left - size
    watch.finish()
    return latest()


def _caller(ledger: Ledger, options: RunOptions) -> Caller:
    measure, timeout = options.measure, options.timeout
    if (measure is None) == (options.command is None) or not (measure is None or callable(measure)):
        raise ArmwiseError("`run` needs one way to measure: a function of a run, or else a --command.")
    if measure is None:
        columns = list(run_table(ledger, *[np.arange(0)] * 3).columns)
        timeout = None if timeout is None else as_positive(timeout, "--timeout")
        measure = Command.parse(str(options.command), columns, timeout, local=options.scheduler is None)
    elif timeout is not None:
        raise ArmwiseError(
            "A timeout can only stop a command. Let the function raise an error when its time is up."
        )
    covariates = (
        Outcome(name, role="also", missing=ledger.missing.get(name, ()))
        for name in ledger.settings.covariates
    )
    return Caller(measure, (*ledger.outcomes, *covariates))
