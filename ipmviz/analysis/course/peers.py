"""Which of a site's peers it had in a span of time, as far as the windows show."""

import numpy as np
import pandas as pd

from ipmviz.model.calls import Kind, of_kind
from ipmviz.model.evidence import LinkKind, Role
from ipmviz.model.run import Run

# A site's peers change if a window lacks this many messages to the peers that it does not show at all.
LACKING = 2
_SIDE = ["rank", "site", "receiving"]
_PAIR = [*_SIDE, "peer"]


def peer_weights(run: Run, rows: pd.DataFrame, span: tuple[float, float]) -> pd.Series:
    """For rows of `site_entries` with their `call`, the peer's share in the span over its share in the whole run.

    That is 1 unless the site's peers are seen to change. It is NaN if they do, and no window in the span has the site.
    """
    receives = (rows["role"] == Role.CALL) & of_kind(rows["call"], Kind.RECEIVE)
    rows = rows.assign(receiving=receives | rows["role"].isin([Role.RECEIVED, Role.WAIT_RECEIVE]))
    usual = _shares(rows[rows["peer"] >= 0].groupby(_PAIR)["count"].sum()).rename("usual")

    links = run.links[run.links["kind"].isin([LinkKind.SEND, LinkKind.RECEIVE]) & (run.links["peer"] >= 0)]
    links = links.join(run.events, on="event").assign(receiving=links["kind"] == LinkKind.RECEIVE)
    inside = links[links["start"].between(*span, inclusive="left")]
    changing = _changing(pd.concat([links, inside.assign(window=-1)]), usual)

    seen = _shares(inside.groupby(_PAIR).size())
    side, pair = (pd.MultiIndex.from_frame(rows[key]) for key in (_SIDE, _PAIR))
    weight = seen.reindex(pair, fill_value=0).to_numpy() / usual.reindex(pair).to_numpy()
    weight = np.where(side.isin(seen.index.droplevel("peer")), weight, np.nan)
    return pd.Series(weight, rows.index).where(side.isin(changing) & (rows["peer"] >= 0), 1)


def _shares(counts: pd.Series) -> pd.Series:
    return counts / counts.groupby(_SIDE).transform("sum")


def _changing(links: pd.DataFrame, usual: pd.Series) -> pd.MultiIndex:
    """A window with fewer messages than the site has peers may have ended in the middle of a round of them."""
    pairs = links.groupby([*_PAIR, "window"]).size().rename("messages").reset_index().merge(usual.reset_index())
    windows = pairs.groupby([*_SIDE, "window"], as_index=False)[["messages", "usual"]].sum()
    windows = windows.join(usual.groupby(_SIDE).size().rename("peers"), on=_SIDE)
    lacking = (windows["messages"] * (1 - windows["usual"])).round()
    telling = windows["messages"] >= windows["peers"]
    return pd.MultiIndex.from_frame(windows.loc[telling & (lacking >= LACKING), _SIDE])
