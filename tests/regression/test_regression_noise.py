"""Noise that is not plain neither invents terms nor erases them. Each test is of a rate over many tables."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import sparse_ard as sa
from benchmarks.noise import NULL, THREE_TERMS, TRUE_COEF, ar, fooled, three_terms, unrelated

pytestmark = pytest.mark.filterwarnings("error")


def fits(make, n_tables, **options):
    return [sa.SparseARD(**options).fit(*make(np.random.default_rng(seed))) for seed in range(n_tables)]


def found(model):
    return model.inclusion_prob_[:3].min() > 0.95


def test_unrelated_columns_rarely_fool():
    rates = pd.Series({case: np.mean([fooled(model) for model in fits(make, 14)]) for case, make in NULL.items()})
    assert rates.mean() <= 0.03, rates
    assert rates.max() <= 2 / 14, rates


@pytest.mark.parametrize("case", ["AR(0.9) series", "random walks", "ten blocks that share offsets"])
def test_white_noise_is_what_is_fooled(case):
    assert np.mean([fooled(model) for model in fits(NULL[case], 10, noise="white")]) >= 0.3


# For some of the cases, the rows that must be named as wild and the words that the summary must hold.
REPORTS = {
    "plain noise": ([], "Noise(plain)"),
    "rows sorted by y": ([], "Noise(plain)"),
    "rows sorted by a column": ([], "Noise(plain)"),
    "one −999 in y": ([7], "7 (far from the fit)"),
    "three −999 in a column": ([7, 50, 99], "7, 50, 99 (by their values of x1)"),
    "AR(0.9) noise, independent columns": ([], "neighbouring rows share it"),
    "noise in proportion to a column": (None, "-fold with x5"),
    "Student noise, 2 degrees of freedom": (None, "tails are heavy"),
}


def test_true_terms_are_found_and_covered_and_the_summary_says_what_was_in_the_noise():
    def scores(model, wild_rows, words):
        low, high = model.intervals()[:3].T
        named = wild_rows is None or model.noise_.wild_rows.tolist() == wild_rows
        return {
            "exact": found(model) and not fooled(model, n_true=3),
            "covered": np.mean((low < TRUE_COEF) & (high > TRUE_COEF)),
            "reported": named and words in f"{model.summary()} {model.noise_}" if words else np.nan,
        }

    def rates_of(case):
        models = fits(THREE_TERMS[case], 12)
        return pd.DataFrame([scores(model, *REPORTS.get(case, (None, ""))) for model in models]).mean()

    rates = pd.DataFrame({case: rates_of(case) for case in THREE_TERMS})
    assert (rates.mean(axis=1) >= [0.95, 0.91, 0.9]).all(), rates
    assert rates.min(axis=None) >= 0.75, rates


@pytest.mark.parametrize("model", [sa.SparseARD(noise="white"), sa.ARD(), sa.STSBL(threshold=2)], ids=repr)
def test_groups_widen_the_interval_of_a_treatment_that_they_share(model):
    """Without them, its standard error would be 0.4 of the true one."""
    ratios, patient = [], np.arange(300) % 30
    for seed in range(8):
        rng = np.random.default_rng(seed)
        dose = rng.normal(size=30)
        X = np.column_stack([dose[patient], rng.normal(size=300)])
        y = X @ [2, 1] + rng.normal(size=30)[patient] + 0.5 * rng.normal(size=300)
        width = np.ptp(model.fit(X, y, groups=[f"patient {i}" for i in patient]).intervals()[0])
        ratios.append(width / (2 * 1.96 * np.sqrt((1 + 0.25 / 10) / (30 * dose.var()))))
    assert np.mean(ratios) == pytest.approx(1, abs=0.25)
    assert "rows of a group share" in str(model.summary())


def test_a_wild_row_keeps_its_number_among_groups():
    X, y = THREE_TERMS["one −999 in y"](np.random.default_rng(0))
    assert sa.SparseARD().fit(X, y, groups=np.arange(200) % 20).noise_.wild_rows.tolist() == [7]


def test_predictive_intervals_follow_uneven_noise():
    inside, is_large = [], []
    for seed in range(10):
        (X, y), (new_X, new_y) = (
            THREE_TERMS["noise in proportion to a column"](np.random.default_rng([seed, part])) for part in range(2)
        )
        mean, std = sa.SparseARD().fit(X, y).predict(new_X, return_std=True)
        inside, is_large = np.append(inside, np.abs(new_y - mean) < 1.96 * std), np.append(is_large, new_X[:, 5] > 2)
    assert 0.9 < inside[is_large == 1].mean() < 0.99
    assert 0.93 < inside[is_large == 0].mean() < 0.99


def test_a_curve_with_uneven_noise_keeps_the_least_squares_line():
    rng = np.random.default_rng(0)
    X = rng.uniform(0, 3, (500, 4))
    y = np.exp(X[:, 0]) * (1 + 0.2 * rng.normal(size=500))
    model, white = sa.SparseARD().fit(X, y), sa.SparseARD(noise="white").fit(X, y)
    assert "The fit is unweighted" in str(model.summary())
    assert model.score(X, y) > white.score(X, y) - 0.005
    assert model.coef_std_[0] > 1.1 * white.coef_std_[0]


def test_a_new_wild_cell_is_held_in_range_but_an_extreme_that_the_target_follows_is_kept():
    X, y = THREE_TERMS["three −999 in a column"](np.random.default_rng(0))
    for form in X, sparse.csr_array(X):
        assert np.abs(sa.SparseARD().fit(form, y).predict(form) - y).max() < 8
    y[[7, 50, 99]] = X[[7, 50, 99], :3] @ TRUE_COEF
    model = sa.SparseARD().fit(X, y)
    assert not len(model.noise_.wild_rows)
    assert_allclose(model.predict(X[[7]]), y[7], rtol=1e-2)


def test_common_codes_are_set_aside_in_every_form_or_refused():
    import dask.array as da

    X, y = three_terms(np.random.default_rng(0))
    y[::2], X[::3, 1] = -999, 9999
    for form in X, sparse.csr_array(X), da.from_array(X, (70, -1)):
        assert_array_equal(
            sa.SparseARD().fit(form, y).noise_.wild_rows, np.flatnonzero((y == -999) | (X[:, 1] == 9999))
        )
    counts = np.where(X == 9999, -32768, 100 * X).astype(np.int16)
    assert found(sa.SparseARD().fit(counts, y))
    X[np.random.default_rng(1).random(X.shape) < 0.3] = -999
    with pytest.raises(ValueError, match="code for a missing value.*'x0'"):
        sa.SparseARD().fit(X, y)


def test_a_term_that_shows_only_in_a_few_extreme_rows_is_found():
    def make(rng):
        X = rng.normal(size=(200, 20))
        X[:, 2] /= 50
        X[[7, 50, 99], 2] = 10, -15, 20
        return three_terms(rng, X)

    assert np.mean([found(model) and not len(model.noise_.wild_rows) for model in fits(make, 10)]) >= 0.9


@pytest.mark.parametrize("size", [lambda rng: 1.0, lambda rng: rng.exponential(size=400)], ids=["events", "claims"])
def test_a_target_that_is_mostly_zero_has_no_wild_rows(size):
    ratios = []
    for seed in range(5):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(400, 10))
        y = (X[:, 0] + rng.normal(size=400) > 1.5) * size(rng)
        model = sa.SparseARD().fit(X, y)
        assert len(model.noise_.wild_rows) <= 1
        ratios.append(model.mean_coef_[0] / np.polyfit(X[:, 0], y, 1)[0])
    assert np.median(ratios) == pytest.approx(1, abs=0.25)


def test_exact_data_with_a_wild_row_and_several_targets():
    X, y = three_terms(np.random.default_rng(0))
    exact = X[:, :3] @ TRUE_COEF
    exact[3] = 1e12
    model = sa.SparseARD().fit(X, pd.DataFrame({"exact": exact, "noisy": y}))
    assert_allclose(model.coef_[0], np.append(TRUE_COEF, np.zeros(17)), atol=1e-6)
    assert [noise.wild_rows.tolist() for noise in model.noise_] == [[3], []]
    assert "exact: Wild rows" in str(model.summary())


def test_common_codes_in_the_second_of_two_targets():
    X, y = three_terms(np.random.default_rng(0))
    exact = np.where(np.arange(200) % 3, 2 * X[:, 0], -999)
    assert_allclose(sa.SparseARD().fit(X, np.column_stack([y, exact])).coef_[1], 2 * np.eye(20)[0], atol=1e-6)


def test_a_wide_table_of_random_walks():
    def make(rng):
        walks = rng.normal(size=(100, 601)).cumsum(axis=0)
        return three_terms(rng, walks[:, 1:], 0.5 * walks[:, 0])

    assert np.mean([found(model) and not fooled(model, n_true=3) for model in fits(make, 5)]) >= 0.8


def test_a_factor_of_many_weak_levels_is_found_whole():
    probabilities = []
    for seed in range(20):
        rng, level = np.random.default_rng(seed), np.arange(300) % 30
        frame = pd.DataFrame(rng.normal(size=(300, 5)), columns=list("abcde")).assign(site=pd.Categorical(level))
        y = 0.5 * rng.normal(size=30)[level] + rng.normal(size=300)
        probabilities.append(sa.SparseARD().fit(frame, y).inclusion_prob_[5:])
    assert np.ptp(probabilities, axis=1).max() == 0
    assert np.mean(np.array(probabilities) > 0.5) >= 0.85


class TestLargeTables:
    """These have more rows than the sample from which the noise is learned."""

    @staticmethod
    def forms(X, folder):
        import dask.array as da

        np.save(folder / "X.npy", X)
        return np.load(folder / "X.npy", mmap_mode="r"), da.from_array(X, (9000, -1)), sparse.csr_array(X)

    def test_wild_rows_outside_the_sample_and_a_rare_term(self, tmp_path):
        rng = np.random.default_rng(0)
        X = rng.normal(size=(40_000, 6))
        X[:, 2] = np.isin(np.arange(40_000), [300, 400, 20_100, 20_200])
        y = X[:, :3] @ [1, 0.04, 30] + rng.normal(size=40_000)
        y[100], X[200, 1] = -999, -999
        for form in self.forms(X, tmp_path):
            model = sa.SparseARD().fit(form, y)
            assert model.noise_.wild_rows.tolist() == [100, 200]
            assert_allclose(model.coef_[:3], [1, 0.04, 30], rtol=0.3)

    @pytest.mark.parametrize("curved", [False, True])
    def test_dependent_and_uneven_noise(self, tmp_path, curved):
        rng = np.random.default_rng(0)
        X = ar(rng, 0.99, (30_000, 7)) / 7
        X, y = three_terms(
            rng, X[:, 1:], X[:, 0] + curved * X[:, 1] ** 2 + 0.1 * np.exp(X[:, 6]) * rng.normal(size=30_000)
        )
        expected = sa.SparseARD().fit(X, y)
        assert expected.noise_.dependent
        assert expected.noise_.uneven
        assert "unweighted" in str(expected.summary()) or not curved
        assert expected.inclusion_prob_[3:].max() < 0.9
        for form in self.forms(X, tmp_path):
            model = sa.SparseARD().fit(form, y)
            assert_allclose(model.coef_, expected.coef_, atol=0.5 * expected.coef_std_.max())
            assert_allclose(model.predict(form, True)[1], expected.predict(X, True)[1], rtol=0.1)

    def test_a_sparse_table_with_no_term_and_a_wild_row(self):
        rng = np.random.default_rng(0)
        y = rng.normal(size=20_000)
        y[30] = 8
        model = sa.SparseARD().fit(sparse.random_array((20_000, 200), density=0.01, format="csr", rng=rng), y)
        assert model.noise_.wild_rows.tolist() == [30]
        assert not model.support_.any()

    def test_scattered_groups(self, tmp_path):
        import dask.dataframe as dd

        rng = np.random.default_rng(0)
        site = rng.integers(40, size=30_000)
        table = rng.normal(size=(30_000, 7)) + rng.normal(size=(40, 7))[site]
        X, y = three_terms(rng, table[:, 1:], table[:, 0])
        for form in self.forms(X, tmp_path):
            assert_array_equal(np.flatnonzero(sa.SparseARD().fit(form, y, groups=site).support_), [0, 1, 2])
        frame = dd.from_pandas(
            pd.DataFrame(X, columns=list("abcdef")).assign(y=y, site=site.astype(str)), npartitions=3
        )
        with pytest.raises(ValueError, match="Sort it by the groups"):
            sa.SparseARD().fit(frame[list("abcdef")], frame.y, groups=frame.site)
        frame = frame.sort_values("site")
        model = sa.SparseARD().fit(frame[list("abcdef")], frame.y, groups=frame.site)
        assert model.summary().index.tolist() == ["a", "b", "c"]

    def test_passes_over_a_lazy_table(self):
        import dask.array as da

        reads = []

        def read(block):
            reads.append(len(block))
            return block

        rng = np.random.default_rng(0)
        X, y = three_terms(rng, *unrelated(rng.uniform(-1, 1, (30_000, 6))))  # No value is wild by chance
        for target, n_passes in (y, 3), (np.append(y[:-1], -999), 4):
            reads.clear()
            sa.SparseARD().fit(da.from_array(X, (10_000, -1)).map_blocks(read, meta=np.empty((0, 0))), target)
            assert sum(reads) <= n_passes * 30_000
