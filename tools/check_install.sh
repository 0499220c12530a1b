#!/usr/bin/env bash
# Install the committed project as users do, outside the checkout, and try it. Needs uv and git.
#
#   tools/check_install.sh [wheel] [git] [lowest] [colab]     (default: all four)
#
# wheel   build a wheel from the source archive, install it, and run the commands with the package read-only
# git     install from a git URL, and run the commands
# lowest  run the tests on the lowest versions that settings.ini allows
# colab   install beside the versions in colab.txt, see that none is replaced, and run the tests on them
set -euo pipefail

root=$(git -C "$(dirname "$0")" rev-parse --show-toplevel)
work=$(mktemp -d)
trap 'chmod -R u+w "$work"; rm -rf "$work"' EXIT
unset PYTHONPATH VIRTUAL_ENV NUMBA_CACHE_DIR
git clone --quiet "$root" "$work/source"
cd "$work"

# install NAME ARGUMENTS...: a clean environment, on the oldest Python that the project supports.
install() {
    uv venv --quiet --python "$(sed -n 's/^min_python = //p' source/settings.ini)" "$1"
    uv pip install --quiet --python "$1" "${@:2}"
}

# try_commands LAUNCHER...: each example prints its result, and a table goes through a workbook and a figure.
try_commands() {
    "$@" --help | grep -F "sparse-ard discover"
    "$@" fit -o terms.xlsx -o terms.png | grep -w bmi
    "$@" discover --json | grep -oF '"u_xxxx"' | uniq
    "$@" embed -o map.xlsx | grep -i accuracy
    "$@" embed map.xlsx --label label --json | grep -oF '"positions"'
}

check_wheel() {
    uv build --quiet --out-dir dist source
    install wheel dist/*.whl
    local package launcher=()
    package=$(wheel/bin/python -c 'import sparse_ard; print(*sparse_ard.__path__)')
    test -f "$package/py.typed"
    rm -rf "$package/__pycache__"
    chmod -R a-w "$package"
    if [ "$(id -u)" = 0 ]; then
        # Root ignores permissions, unless it gives up the right to.
        launcher=(setpriv --bounding-set -dac_override --inh-caps -dac_override)
    fi
    XDG_CACHE_HOME=$work/cache try_commands "${launcher[@]}" wheel/bin/sparse-ard
    test ! -e "$package/__pycache__"
    # The compiled kernels are kept in the user's cache instead.
    find cache -name '*.nbi' | grep -c .
}

check_git() {
    install git "sparse_ard @ git+file://$work/source"
    try_commands git/bin/python -m sparse_ard
}

check_lowest() {
    install lowest --resolution lowest-direct --editable "source[dask,explore]"
    uv pip freeze --quiet --exclude-editable --python lowest >lowest.txt
    uv pip install --quiet --python lowest --constraint lowest.txt --editable "source[dev]"
    (cd source && ../lowest/bin/python -m pytest --quiet --ignore tests/test_notebooks.py)
}

check_colab() {
    install colab --requirement source/tools/colab.txt
    uv pip freeze --quiet --python colab >before.txt
    # No constraints here, since users give none.
    uv pip install --quiet --python colab ./source
    if uv pip freeze --quiet --python colab | grep -vxFf - before.txt; then
        echo "The install replaced these." >&2
        return 1
    fi
    try_commands colab/bin/sparse-ard
    uv pip install --quiet --python colab --constraint source/tools/colab.txt --editable "source[dev]"
    (cd source && ../colab/bin/python -m pytest --quiet)
}

[ $# -gt 0 ] || set -- wheel git lowest colab
for check in "$@"; do
    echo "== $check"
    "check_$check"
done
echo "All installs work."
