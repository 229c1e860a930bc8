"""`armwise study simulate` and `armwise reproduce`."""

import armwise
from armwise.cli.commands import command
from armwise.cli.output import FindingOutput
from armwise.options.simulation import ReproduceOptions, StudySimulationOptions

simulate_study = command(
    StudySimulationOptions,
    lambda study, **given: study.simulate(**given),
    FindingOutput,
    opens=lambda file: armwise.Study.open(file),
)
reproduce = command(ReproduceOptions, lambda **given: armwise.reproduce(**given), positional=["name"])
