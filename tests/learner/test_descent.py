"""Descent against torch's Adam, on the CPU's path and on the one that a GPU takes."""

import copy
import math

import pytest
import torch

from marlctl_learner.algorithms.descent import AdamSettings, Descent
from marlctl_shared.nn import fusion
from playing import Training


@pytest.fixture
def gpu_path(monkeypatch):
    monkeypatch.setattr(fusion, "_FUSED_DEVICES", set())


def descend(descent, *losses, **options):
    """Gives the norm of each loss's gradient."""
    gradients = [descent.gradient(loss) for loss in losses]
    descent.descend(*gradients, **options)
    return [gradient.norm for gradient in gradients]


def two_parameters(device="cpu"):
    return [torch.nn.Parameter(torch.ones(shape, device=device)) for shape in ((2, 3), (4,))]


@pytest.mark.parametrize("max_norm", [0.01, 1000])
@pytest.mark.parametrize("share", [1.0, torch.tensor(0.5)])
@pytest.mark.parametrize("fused_devices", [{"cpu"}, set()])
def test_it_is_adam_after_a_clip_on_the_summed_gradient(max_norm, share, fused_devices, monkeypatch):
    monkeypatch.setattr(fusion, "_FUSED_DEVICES", fused_devices)
    ours, theirs = two_parameters(), two_parameters()
    descent = Descent(ours, AdamSettings(0.1, max_norm, 1e-2))
    adam = torch.optim.Adam(theirs, 0.1 * float(share), eps=1e-2)
    for step in range(1, 4):
        norms = descend(descent, step * ours[0].square().sum(), ours[1].sum(), lr_share=share)
        adam.zero_grad()
        (step * theirs[0].square().sum() + theirs[1].sum()).backward()
        torch.testing.assert_close(norms, [parameter.grad.norm() for parameter in theirs])
        torch.nn.utils.clip_grad_norm_(theirs, max_norm)
        adam.step()
    torch.testing.assert_close(ours, theirs)


@pytest.mark.parametrize(("slope", "offset"), [(math.nan, 0), (1e30, 0), (1, math.inf)])
def test_a_gpu_skips_a_step_that_is_not_finite(slope, offset, gpu_path):
    parameters = two_parameters()
    descent = Descent(parameters, AdamSettings(0.1, 1, 1e-8))
    descend(descent, parameters[0].sum())
    before = copy.deepcopy([parameters, descent.state_dict()])
    descend(descent, parameters[1].sum(), slope * parameters[0].sum() + offset)
    torch.testing.assert_close([parameters, descent.state_dict()], before, rtol=0, atol=0)


def test_a_step_on_another_device_reads_no_value_back():
    parameters = two_parameters("meta")  # such tensors have no values
    descent = Descent(parameters, AdamSettings(0.1, 1, 1e-8))
    norms = descend(descent, parameters[0].sum(), parameters[1].sum())
    assert [norm.device.type for norm in norms] == ["meta", "meta"]


@pytest.mark.parametrize("algo", ["mat", "mappo"])
def test_an_update_on_a_gpu_reports_its_skipped_steps_afterwards(algo, gpu_path):
    training = Training(algo, "mujoco:Hopper-3x1")
    lesson = training.lesson()
    lesson.batch.fields["reward"][0] = math.nan
    with pytest.raises(FloatingPointError, match="diverged"):
        training.algorithm.update(lesson)
    assert all(parameter.isfinite().all() for parameter in training.algorithm.parameters())
