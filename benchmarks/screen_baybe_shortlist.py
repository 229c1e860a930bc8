"""A quicker road to the sheet that BayBE would choose, so that large sheets can be replayed many times.

BayBE fills a sheet one item at a time, and scores every candidate by a smoothed maximum over posterior
draws. Nearly all its time goes to the smoothing. Here the same draws rank the candidates by the plain
maximum, and BayBE's own score then chooses among the first few. Never time BayBE through this.
"""

from collections.abc import Iterator
from itertools import islice

import numpy as np
import torch
from botorch.utils.safe_math import fatplus
from linear_operator.utils.cholesky import psd_safe_cholesky

SHORTLIST = 16
CHUNK = 16


def choose(acquisition, size: int, choices: torch.Tensor) -> tuple[torch.Tensor, None]:
    """Stands in for BoTorch's `optimize_acqf_discrete` on log expected improvement, for a maximum."""
    return choices[torch.stack(list(islice(additions(acquisition, choices), size)))], None


@torch.no_grad()
def additions(acquisition, choices: torch.Tensor) -> Iterator[torch.Tensor]:
    """The rows of `choices` in the order chosen. At each, those before it are pending in `acquisition`."""
    posterior = acquisition.model.posterior(choices).distribution
    lead, covariance = posterior.mean - acquisition.best_f, posterior.covariance_matrix
    chosen, left = torch.arange(0), torch.arange(len(choices))
    while len(left):
        acquisition.set_X_pending(choices[chosen] if len(chosen) else None)
        acquisition(choices[left[:1], None])  # makes the sampler draw this step's normal numbers
        normals = acquisition.sampler.base_samples.flatten(1).T.float().numpy()
        tops = torch.cat([_tops(lead, covariance, part, chosen, normals) for part in left.split(CHUNK)])
        rough = fatplus(tops.double(), acquisition.tau_relu).mean(dim=1)
        # Ties go to the earlier row, as they do in BoTorch.
        shortlist = left[rough.argsort(descending=True, stable=True)[:SHORTLIST].sort().values]
        best = shortlist[acquisition(choices[shortlist, None]).argmax()]
        yield best
        chosen, left = torch.cat([chosen, best[None]]), left[left != best]


def _tops(lead, covariance, candidates, chosen, normals) -> torch.Tensor:
    """For each candidate and draw, the largest improvement on a sheet of it and the items chosen so far."""
    across = covariance[candidates[:, None], chosen]
    joint = covariance.new_empty(len(candidates), len(chosen) + 1, len(chosen) + 1)
    # The candidate comes first, as in BoTorch: the order decides which normal number goes where.
    joint[:, 0, 0] = covariance[candidates, candidates]
    joint[:, 0, 1:] = joint[:, 1:, 0] = across
    joint[:, 1:, 1:] = covariance[chosen[:, None], chosen]
    roots = psd_safe_cholesky(joint).float().contiguous().numpy()
    draws = (roots.reshape(-1, len(normals)) @ normals).reshape(len(candidates), len(normals), -1)
    draws[:, 0] += lead[candidates, None].float().numpy()
    draws[:, 1:] += lead[chosen, None].float().numpy()
    return torch.from_numpy(np.max(draws, axis=1))
