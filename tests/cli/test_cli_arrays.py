"""Trajectories and fields in files of arrays."""

import re
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import savemat

from sparse_ard.cli.arrays import read_arrays

X, T = np.arange(5) * 0.5, np.arange(7) * 0.25
U = np.sin(X[:, None] - T)


@pytest.fixture(params=[".npz", ".mat", ".h5"])
def read(request, tmp_path):
    def read(arrays, **options):
        path = tmp_path / f"data{request.param}"
        if request.param == ".h5":
            with h5py.File(path, "w") as file:
                file.update(arrays)
        else:
            np.savez(path, **arrays) if request.param == ".npz" else savemat(path, arrays)
        return read_arrays(path, **options)[0]

    return read


FIELDS = {
    "plain": ({"u": U, "x": X, "t": T}, {}),
    "time first": ({"u": U.T, "x": X, "t": T}, {}),
    "columns and other names": ({"usol": U + 1e-9j, "X": X[:, None], "tt": T[None], "nu": 0.1, "u0": U[:, 0]}, {}),
    "steps": ({"u": U, "dx": 0.5, "dt": 0.25}, {}),
    "a step, time first": ({"u": U.T, "x": X}, {"step": 0.25}),
    "named": ({"h": U, "k": -U, "z_m": X, "age": T}, {"time": "age", "space": ["z_m"], "columns": ["h"]}),
}


@pytest.mark.parametrize(("arrays", "options"), FIELDS.values(), ids=FIELDS)
def test_field(read, arrays, options):
    measured = read(arrays, **options)
    assert list(measured.values[0]) == ["u"]
    assert_allclose(measured.values[0]["u"], U, atol=1e-8)
    assert_allclose(measured.space, [[X]])
    assert_allclose(measured.t, [T])


def test_coupled_fields_in_two_dimensions(read):
    u = np.random.default_rng(0).normal(size=(5, 5, 7))
    stored = {"a": u.T, "b": -u.T, "x": X, "y": X + 1, "t": T}
    measured = read(stored, axes=["t", "y", "x"])
    assert_array_equal([measured.values[0]["a"], measured.values[0]["b"]], [u, -u])
    assert_array_equal(measured.space[0], [X, X + 1])


@pytest.mark.parametrize("stored", [{"x": U.T[:, :2]}, {"x": U[:2]}, {"x0": U[0], "x1": U[1]}])
def test_trajectory(read, stored):
    measured = read({"t": T, **stored})
    assert not measured.space
    assert measured.values[0].to_dict("list") == {"x0": U[0].tolist(), "x1": U[1].tolist()}


@pytest.mark.parametrize("engine", ["scipy", "h5netcdf"])
def test_netcdf_names_its_axes(tmp_path, engine):
    u = np.random.default_rng(0).normal(size=(5, 5, 5)).round(2)
    u[0, 1, 2] = np.nan
    hours = pd.date_range("2024-01-01", periods=5, freq="6h")
    data = xr.Dataset({"heat": (["when", "lat", "lon"], u)}, {"when": hours, "lat": X[::-1], "lon": X + 1})
    packed = {"heat": {"dtype": "int16", "scale_factor": 0.01, "_FillValue": -9999}}
    data.expand_dims(level=[850]).to_netcdf(tmp_path / "heat.nc", engine=engine, encoding=packed)
    measured, notes = read_arrays(tmp_path / "heat.nc")
    assert_allclose(measured.values[0]["u"], u[:, ::-1].transpose(1, 2, 0))
    assert_array_equal([*measured.space[0], *measured.t], [X, X + 1, 6 * np.arange(5)])
    assert "hours since" in notes[0]


def test_controls_need_not_vary_along_every_axis(read):
    measured = read({"u": U + 1j, "x": X, "t": T, "f": -U.T, "depth": X, "tide": T}, controls=["f", "depth", "tide"])
    assert_array_equal(measured.values[0]["u"], U + 1j)
    for name, expected in {"f": -U, "depth": X[:, None], "tide": T[None]}.items():
        assert_array_equal(measured.controls[0][name], expected, strict=True)


def test_runs_and_controls_in_netcdf(tmp_path):
    variables = {"h": (["t", "trial", "r"], np.stack([U[:, :5].T, -U[:, :5].T], axis=1)), "f": ("t", T[:5])}
    xr.Dataset(variables, {"t": T[:5], "r": X, "trial": ["a", "b"]}).to_netcdf(tmp_path / "runs.nc")
    measured, _ = read_arrays(tmp_path / "runs.nc", run="trial", controls=["f"])
    assert_array_equal([run["u"] for run in measured.values], [U[:, :5], -U[:, :5]])
    assert_array_equal([run["f"] for run in measured.controls], [T[None, :5]] * 2)


@pytest.mark.parametrize("code", ["-9999", "-99.9", "9.96921e+36"])
def test_a_code_for_a_hole_is_asked_about(read, code):
    arrays = {"u": np.where(U > 0.9, float(code), U).astype("float32"), "x": X, "t": T}
    with pytest.raises(ValueError, match=f"--missing.{re.escape(code)},"):
        read(arrays)
    assert_array_equal(np.isnan(read(arrays, missing=[code]).values[0]["u"]), U > 0.9)
    assert np.isfinite(read(arrays, not_missing=[code]).values[0]["u"]).all()


def test_a_lone_array_is_a_field_if_its_spacing_is_given(tmp_path):
    np.save(tmp_path / "u.npy", U.T)
    measured, _ = read_arrays(tmp_path / "u.npy", step=0.25, spacing=[0.5], axes=["t", "x"])
    assert_array_equal(measured.values[0]["u"], U)
    assert_allclose([*measured.space[0][0], *measured.t[0]], [*X, *T])


def test_records_and_structs_of_matlab(tmp_path):
    states, times = np.empty((2, 2), object)
    states[:], times[:] = [U[:2], U[2:4, :6]], [T, T[:6] + 9]
    savemat(tmp_path / "runs.mat", {"runs": {"Y": states, "clock": times}})
    measured, _ = read_arrays(tmp_path / "runs.mat", time="runs.clock", columns=["angle=runs.Y[1]"])
    assert [frame["angle"].tolist() for frame in measured.values] == [U[1].tolist(), U[3, :6].tolist()]
    assert_array_equal(measured.t[1], T[:6] + 9)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"u": U, "x": X}, r"--time.*u \(5 x 7\)"),
        ({"u": U, "x": X[1:], "t": T}, "does not fit the coordinates"),
        ({"u": U[0] * (1 + 1j), "t": T}, "complex"),
        ({"t": T}, "No array is left"),
    ],
)
def test_faults_are_named(read, arrays, message):
    with pytest.raises(ValueError, match=message):
        read(arrays)


class Tripwire:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_nothing_is_unpickled(tmp_path):
    np.savez(tmp_path / "data.npz", u=U, x=X, t=T, extra=np.array([Tripwire(tmp_path / "ran")]))
    measured, notes = read_arrays(tmp_path / "data.npz")
    assert not (tmp_path / "ran").exists()
    assert_array_equal(measured.values[0]["u"], U)
    assert "'extra'" in notes[0]


@pytest.mark.parametrize("name", ["data.npz", "data.mat", "data.h5", "data.nc"])
def test_damaged_files(tmp_path, name):
    (tmp_path / name).write_bytes(b"not arrays" * 30)
    with pytest.raises(ValueError, match="cannot be read as"):
        read_arrays(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "shape"), [("burgers", (256, 101)), ("kdv", (512, 201)), ("kuramoto_sivashinsky", (1024, 251))]
)
def test_public_fields_need_no_options(public_data, name, shape):
    measured, _ = read_arrays(public_data / f"{name}.mat")
    assert measured.values[0]["u"].shape == (len(measured.space[0][0]), len(measured.t[0])) == shape
