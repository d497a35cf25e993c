import numpy as np
from playwright.sync_api import expect

import ipmviz
from tests.support import sample


def test_the_hosts_tab_offers_a_better_order(user):
    user.open("run?id={lulesh-s10-np27}&tab=hosts")
    expect(user.panel("Placement")).to_contain_text("All 27 ranks ran on one node")
    user.type("per-node", "none")
    expect(user.page.locator("#run-placement")).to_contain_text("cannot be 'none'")
    user.type("per-node", " 8 ")
    user.until("Placement", "plot.data.length == 2")
    user.page.reload()
    order = ipmviz.place(sample("lulesh-s10-np27"), ranks_per_node=8)
    drawn = user.plot("Placement").evaluate("plot => plot._fullData.map(one => one.z.map(row => Array.from(row)))")
    leaving = [1 - np.trace(cells) / np.nansum(cells) for cells in np.array(drawn, float)]
    np.testing.assert_allclose(leaving, [order.before, order.after], rtol=1e-5)
    for format, name in {"rankfile": "rankfile", "slurm": "hostfile", "cray": "MPICH_RANK_ORDER"}.items():
        with user.page.expect_download() as download:
            user.page.locator(f"a[download={name}]").click()
        assert (download.value.suggested_filename, download.value.path().read_text()) == (name, order.file(format))


def test_a_partial_log_gets_no_order(user):
    user.open("run?id={partial}&tab=hosts&per-node=2")
    expect(user.panel("Placement")).to_contain_text("only 2 of the 4 ranks")
    expect(user.page.locator("#run-placement a")).to_have_count(0)
