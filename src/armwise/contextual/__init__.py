"""The statistics of a study, on arrays: what data is worth, whom to give which arm, and what was learned."""

from armwise.contextual.assignment.coin import Assignment, Tally, assign
from armwise.contextual.assignment.recruiting import Recruitment, recruit
from armwise.contextual.features import Dense, Features, Product, as_features
from armwise.contextual.inference.effects import Analysis, Effect, analyse
from armwise.contextual.inference.looks import Looks
from armwise.contextual.learning import (
    Estimate,
    Learned,
    Posterior,
    Rule,
    Tree,
    allocate,
    greedy_arms,
    learn,
    posterior,
    ridge_estimate,
)
from armwise.contextual.planning.index import Index, equivalent_index, sampler_planner
from armwise.contextual.planning.noise import design_effect, outcome_sd
from armwise.contextual.planning.optimum import optimal_policy
from armwise.contextual.planning.plan import Plan, Protocol, make_plan
from armwise.contextual.planning.policy import Policy, equal_policy
from armwise.contextual.planning.regret_forecast import Forecast, forecast_regret
from armwise.contextual.planning.sample_size import size_for_effect
from armwise.contextual.planning.setting import Held, Setting
from armwise.contextual.planning.uncertainty import mean_uncertainty
from armwise.contextual.planning.whitening import Whitening, whiten
from armwise.contextual.planning.worth import Assessment, assess, size_for_worth

__all__ = [
    "Analysis",
    "Assessment",
    "Assignment",
    "Dense",
    "Effect",
    "Estimate",
    "Features",
    "Forecast",
    "Held",
    "Index",
    "Learned",
    "Looks",
    "Plan",
    "Policy",
    "Posterior",
    "Product",
    "Protocol",
    "Recruitment",
    "Rule",
    "Setting",
    "Tally",
    "Tree",
    "Whitening",
    "allocate",
    "analyse",
    "as_features",
    "assess",
    "assign",
    "design_effect",
    "equal_policy",
    "equivalent_index",
    "forecast_regret",
    "greedy_arms",
    "learn",
    "make_plan",
    "mean_uncertainty",
    "optimal_policy",
    "outcome_sd",
    "posterior",
    "recruit",
    "ridge_estimate",
    "sampler_planner",
    "size_for_effect",
    "size_for_worth",
    "whiten",
]
