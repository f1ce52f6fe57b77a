"""Naming the peaks of one channel: the tree gives odds, the alignment names, the tracks follow."""

import math
from collections.abc import Mapping, Sequence

from msgspec import Struct, structs

from dgamon.core.errors import InputError
from dgamon.core.interventions import Correction
from dgamon.core.messages.analysis import Analysis
from dgamon.core.naming.align import BENT_ODDS, Match, NoPeak, align
from dgamon.core.naming.classifier import LOG_TIME_PER_GAS, features_of, odds_of
from dgamon.core.naming.tracks import (
    SETTLED,
    Track,
    could_be,
    expected_width_s,
    follow,
    may_overload,
    nearest_gas,
    with_landmarks,
)
from dgamon.core.naming.tree import Node, TrainingCase
from dgamon.core.peaks import CLEAR_SNR, Peak

LIKELY, CONFIDENT, CERTAIN = 0.75, 0.9, 0.99  # to be given, to be good, and to teach the next tree
STRAY_REACH = 0.08  # of its retention time, around a gas that is in doubt
GHOST = "?ghost"
MAX_CANDIDATES = 500  # the clearest; the NS801B's own detector finds up to 363


class Naming(Struct, frozen=True):
    peaks: dict[str, Peak]  # the gases that were found
    doubts: dict[str, str]  # a flag for each gas whose peak, or whose absence, is in doubt
    tracks: tuple[Track, ...]  # for the next run
    cases: list[TrainingCase]
    corrected: tuple[TrainingCase, ...] = ()  # by a technician
    ghosts: tuple[Peak, ...] = ()  # which a technician has called no gas, in this run or before
    misshapen: frozenset[str] = frozenset()  # gases named for their time and their past, against the tree

    @property
    def gases(self) -> dict[str, Track]:
        return {track.name: track for track in self.tracks if track.is_named}

    def flags(self, gas: str) -> tuple[str, ...]:
        return (self.doubts[gas],) if gas in self.doubts else ()


def start_tracks(retention_s: Mapping[str, float], peaks: Sequence[Peak]) -> Naming:
    """Find the method's peaks in a run of the standard."""
    clear = _candidates(peaks)
    wanted = [
        Track(name, retention_s[name], 0.0) for name in sorted(retention_s, key=retention_s.__getitem__)
    ]
    # There is no tree yet, and no shape to expect. But a standard's gases are its large peaks.
    matches = align(
        wanted, clear, lambda p, _: math.sqrt(min(p.snr, 1e4) / 40), after_pause=True, standard=True
    )
    found = {wanted[i].name: peak for i, peak in _found(matches, clear, 0.0).items()}
    if not found:
        raise InputError(Analysis.STANDARD_EMPTY())
    seen = [_track(name, peak) for name, peak in found.items()]
    missing = [
        Track(t.name, t.retention_s, expected_width_s(seen, t.retention_s), streak=0, doubt=0.02)
        for t in wanted
        if t.name not in found
    ]
    strangers = [
        peak
        for peak in clear
        if peak not in found.values()
        and peak.snr > 2.5 * CLEAR_SNR
        and 0.4 < peak.width_s / expected_width_s(seen, peak.apex_s) < 2.5
        and any(abs(math.log(peak.apex_s / track.retention_s)) < 0.2 for track in wanted)
    ]
    tracks = with_landmarks(
        [*seen, *missing, *(_track(f"?{n}", peak) for n, peak in enumerate(strangers, 1))]
    )
    names = {peak: name for name, peak in found.items()}
    unsure = [peak for peak in clear if peak not in names and any(could_be(peak, track) for track in missing)]
    cases = [_case(peak, names.get(peak), tracks) for peak in clear if peak not in unsure]
    return Naming(found, _doubts(wanted, matches), tracks, cases)


def name_peaks(
    tracks: tuple[Track, ...],
    tree: Node,
    peaks: Sequence[Peak],
    *,
    after_pause: bool = False,
    standard: bool = False,
    corrections: Sequence[Correction] = (),
) -> Naming:
    """A standard holds every gas, so it shows where each one is, but not what the oil holds."""

    def odds(peak: Peak, track: Track) -> float:
        # The tree has learnt that the strangers are no gases, which says nothing against their own tracks.
        return LOG_TIME_PER_GAS * odds_of(tree, features_of(peak, track, tracks)) if track.is_named else 1.0

    said = _corrected(peaks, corrections)
    given = {i: peak for peak, name in said.items() for i, track in enumerate(tracks) if track.name == name}
    candidates = [peak for peak in _candidates(peaks) if peak not in said]
    free = [track for i, track in enumerate(tracks) if i not in given]
    aligned = iter(align(free, candidates, odds, after_pause=after_pause, standard=standard) if free else ())
    matches = [
        Match(NoPeak.ABSENT, {NoPeak.ABSENT: 1.0}) if i in given else next(aligned)
        for i in range(len(tracks))
    ]
    found = given | _found(matches, candidates, LIKELY)
    told = [_told(track, given[i]) if i in given else track for i, track in enumerate(tracks)]
    doubts = _doubts(tracks, matches)
    moved = follow(told, found, doubts, standard=standard)
    misshapen = frozenset(
        tracks[i].name for i, p in found.items() if i not in given and odds(p, tracks[i]) < BENT_ODDS
    )
    ghosts = [peak for peak, name in said.items() if name is None]
    return Naming(
        {tracks[i].name: peak for i, peak in found.items() if tracks[i].is_named},
        doubts,
        _rearranged(moved, ghosts) if said or any(track.name == GHOST for track in moved) else moved,
        [] if said else _cases(moved, matches, candidates, {*doubts, *misshapen}),
        tuple(_case(peak, name, moved) for peak, name in said.items()),
        (*ghosts, *(peak for i, peak in found.items() if tracks[i].name == GHOST)),
        misshapen,
    )


def _told(track: Track, peak: Peak) -> Track:
    """A technician's word moves a track at once. That is no change of flow, so it stretches no width."""
    width_s = track.width_s if peak.flags or may_overload(peak, track) else peak.width_s
    return structs.replace(track, streak=SETTLED, retention_s=peak.apex_s, width_s=width_s)


def _found(matches: Sequence[Match], peaks: Sequence[Peak], least: float) -> dict[int, Peak]:
    return {
        i: peaks[m.choice]
        for i, m in enumerate(matches)
        if isinstance(m.choice, int) and m.probability >= least
    }


def _doubts(tracks: Sequence[Track], matches: Sequence[Match]) -> dict[str, str]:
    doubts = {}
    for track, (choice, chances) in zip(tracks, matches, strict=True):
        if not track.is_named or (
            chances[choice] >= CONFIDENT and choice not in (NoPeak.STRAY, NoPeak.UNMATCHED)
        ):
            continue
        if chances[NoPeak.UNMATCHED] > 1 - CONFIDENT:
            doubts[track.name] = "unmatched"
        elif chances[NoPeak.STRAY] > 1 - CONFIDENT and isinstance(choice, NoPeak):
            doubts[track.name] = "stray"
        else:
            doubts[track.name] = "uncertain"
    return doubts


def _cases(
    tracks: Sequence[Track], matches: Sequence[Match], peaks: Sequence[Peak], doubts: set[str]
) -> list[TrainingCase]:
    """The peaks whose label is beyond doubt."""
    pairs = [(track, match) for track, match in zip(tracks, matches, strict=True) if track.is_named]
    if any(match.chances.get(NoPeak.UNMATCHED, 0) > 1 - CERTAIN for _, match in pairs):
        return []
    sure = {
        m.choice: t.name
        for t, m in pairs
        if not t.doubt and t.name not in doubts and m.probability >= CERTAIN
    }
    # What lies where a gas is missing may be that gas: the tree must not learn its own veto.
    unsure = [(track, match) for track, match in pairs if track.name not in sure.values()]
    return [
        _case(peak, sure.get(i), tracks)
        for i, peak in enumerate(peaks)
        if i in sure
        or not any(
            match.choice == i or could_be(peak, track, STRAY_REACH * (track.name in doubts))
            for track, match in unsure
        )
    ]


def _case(peak: Peak, gas: str | None, tracks: Sequence[Track]) -> TrainingCase:
    """A peak that is no gas is described as the nearest one, for which it could be taken."""
    track = next((track for track in tracks if track.name == gas), None) or nearest_gas(tracks, peak.apex_s)
    return TrainingCase(features_of(peak, track, tracks), gas is not None)


def _corrected(peaks: Sequence[Peak], corrections: Sequence[Correction]) -> dict[Peak, str | None]:
    """A later word on a peak, or on a gas, replaces an earlier one."""
    said: dict[Peak, str | None] = {}
    for correction in corrections:
        peak = min(peaks, key=lambda peak: abs(peak.apex_s - correction.apex_s), default=None)
        if peak and peak.apex_s > 0 and abs(peak.apex_s - correction.apex_s) < peak.width_s:
            said = {p: name for p, name in said.items() if name is None or name != correction.name}
            said[peak] = correction.name
    return said


def _rearranged(tracks: tuple[Track, ...], ghosts: Sequence[Peak]) -> tuple[Track, ...]:
    """The tracks after a correction, in order of time.

    A peak that was called no gas is followed only while it stays: once gone, it must not hide a real one.
    """
    kept = [track for track in tracks if track.name != GHOST or track.streak]
    apart = [g for g in ghosts if all(abs(g.apex_s - t.retention_s) > 0.5 * t.width_s for t in kept)]
    kept = sorted([*kept, *(_track(GHOST, ghost) for ghost in apart)], key=lambda track: track.retention_s)
    return tracks if kept == list(tracks) else with_landmarks(kept)


def _candidates(peaks: Sequence[Peak]) -> list[Peak]:
    clear = [peak for peak in peaks if peak.apex_s > 0 and peak.snr >= CLEAR_SNR]
    return sorted(sorted(clear, key=lambda peak: -peak.snr)[:MAX_CANDIDATES], key=lambda peak: peak.apex_s)


def _track(name: str, peak: Peak) -> Track:
    sign, area = 1 if peak.height > 0 else -1, abs(peak.area)
    track = Track(name, peak.apex_s, peak.width_s, sign, tailing=peak.tailing, standard_area=area)
    return track if track.is_named else structs.replace(track, area=area)
