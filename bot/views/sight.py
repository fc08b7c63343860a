"""Taking out of an answer whatever its reader may not see."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

from bot.cluster.objects import Ref
from bot.diagnosis.model import Cause, Diagnosis, Link, Piece, Survey


@dataclass(frozen=True)
class Sight:
    """Each test takes a namespace, or None for cluster-scoped objects."""

    views: Callable[[str | None], bool]
    reads_logs: Callable[[str | None], bool]
    reads_kind: Callable[[Ref], bool] = lambda _: True  # the cluster's own say, where it has one

    def sees(self, ref: Ref) -> bool:
        return self.views(ref.scope) and self.reads_kind(ref)

    def pieces(self, pieces: Iterable[Piece]) -> tuple[Piece, ...]:
        return tuple(
            piece
            for piece in pieces
            if all(map(self.views, piece.scopes)) and (not piece.from_log or all(map(self.reads_logs, piece.scopes)))
        )

    def cause(self, cause: Cause) -> Cause:
        hidden = next(
            (place for place, link in enumerate(cause.chain) if not link.absent and not self.sees(link.ref)), None
        )
        affected = tuple(filter(self.sees, cause.affected))
        if hidden is None:
            withheld = any(piece.from_log for piece in cause.summary) and self.pieces(cause.summary) != cause.summary
            note = (Piece("Its log says more, which takes the logs right.", frozenset()),) if withheld else ()
            offers = tuple(offer for offer in cause.offers if all(map(self.sees, offer.targets)))
            shown = (self.pieces(each) for each in (cause.summary, cause.advice, cause.evidence, cause.snippet))
            summary, advice, evidence, snippet = shown
            return replace(
                cause,
                summary=summary + note,
                advice=advice,
                evidence=evidence,
                snippet=snippet,
                offers=offers,
                affected=affected,
            )
        # Even the outer objects' sentences can name what lies beyond the link, so none of them is kept.
        link = cause.chain[hidden].ref
        summary = (Piece(f"The cause lies at or behind {link}, which you may not view here.", frozenset()),)
        advice = (Piece("Ask someone who may view it.", frozenset()),)
        return Cause(
            "withheld",
            cause.key,
            cause.state,
            (*cause.chain[:hidden], Link(link, "not shown")),
            summary,
            advice,
            affected=affected,
        )

    def diagnosis(self, diagnosis: Diagnosis) -> Diagnosis:
        # Several causes behind one hidden link are one line, or their number would show.
        causes = {
            each.root if each.rule == "withheld" else each.key: each for each in map(self.cause, diagnosis.causes)
        }
        return replace(diagnosis, causes=tuple(causes.values()), unchecked=self.pieces(diagnosis.unchecked))

    def survey(self, survey: Survey) -> Survey:
        problems = []
        for cause in survey.problems:
            if not (own := [ref for ref in cause.affected if self.sees(ref)]):
                continue
            if not self.sees(cause.chain[0].ref):
                # The entry was told from someone else's object, and its sentences name that object.
                start = next(
                    (place for place, link in enumerate(cause.chain) if self.sees(link.ref) and not link.absent), None
                )
                chain = cause.chain[start:] if start is not None else (Link(own[0], "is held up"), Link(cause.root, ""))
                cause = (
                    replace(cause, chain=chain)
                    if start is not None
                    else replace(cause, chain=chain, summary=(), advice=(), evidence=())
                )
            shown = self.cause(cause)
            vague = (Piece(f"{own[0]} is held up by a cause that it shares with others.", frozenset()),)
            problems.append(replace(shown, summary=shown.summary or vague))
        return replace(survey, problems=tuple(problems), unchecked=self.pieces(survey.unchecked))
