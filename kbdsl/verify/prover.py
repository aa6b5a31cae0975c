"""Whether a patient can exist, and if not, why.

The SAT solver gives every proof that there is no such patient. Asking it costs time in proportion
to the whole knowledge base, and nearly every answer is yes. So a question is first put to the last
patient found, who is changed as far as the clauses demand: if that works, there is the patient.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from random import Random

from pycryptosat import Solver

from kbdsl.verify.theory import TRUE, Clause, PastLimit, Statement, Theory

MAX_CONFLICTS = 200_000  # that the solver may meet on one question
_ATTEMPTS = 12  # at changing a patient
_MAX_TO_SHRINK = 1_000  # steps; each costs a question


class Prover:
    def __init__(self, theory: Theory) -> None:
        self._size, self._random = theory.size, Random(0)
        self._solver = Solver(confl_limit=MAX_CONFLICTS)
        # A statement counts while its switch is assumed, so that a proof can name it.
        self._switch = {s: number for number, s in enumerate(theory.statements, theory.size)}
        self._solver.add_clauses([*theory.background, [TRUE, theory.size - 1]])
        self._solver.add_clauses(
            [*clause, -switch] for s, switch in self._switch.items() for clause in s.clauses
        )
        self._clauses_with: dict[int, list[Clause]] = defaultdict(list)
        for clauses in (theory.background, *(s.clauses for s in theory.statements)):
            for clause in clauses:
                for literal in clause:
                    self._clauses_with[literal].append(clause)
        self._patient: set[int] = set()  # the literals that hold; empty until there is one
        self._pinned = {TRUE}  # those that must stay
        self._changed: list[int] = []  # those that differ from the solver's last patient

    def possible(self, literals: Sequence[int]) -> bool:
        """Whether a patient can have all these literals."""
        if self._patient:
            if self._patient.issuperset(literals):
                return True
            for _ in range(_ATTEMPTS):  # with what earlier questions pinned, then afresh
                if self._adapt(literals):
                    return True
                self._undo()
        if model := self._solve(literals, self._switch):
            self._patient = {v if model[v] else -v for v in range(TRUE, self._size)}
        return bool(model)

    def proof(self, literals: Sequence[int]) -> list[Statement]:
        """For a patient who is not possible, a minimal set of statements that shows it."""
        self._solve(literals, self._switch)
        untried, needed = self._core(self._switch), list[Statement]()
        while 0 < len(untried) <= _MAX_TO_SHRINK:
            statement = untried.pop()
            if self._solve(literals, needed + untried):
                needed.append(statement)
            else:
                untried = self._core(untried)
        return needed + untried

    def refutes(self, literals: Sequence[int], statements: Collection[Statement]) -> bool:
        return not self._solve(literals, statements)

    @property
    def standing(self) -> Collection[Statement]:
        return self._switch.keys()

    def retract(self, statement: Statement) -> None:
        del self._switch[statement]
        for clause in statement.clauses:
            clause.append(TRUE)

    def _solve(self, literals: Sequence[int], statements: Iterable[Statement]) -> Sequence[bool]:
        """The value of each variable, or nothing if there is no such patient."""
        satisfiable, model = self._solver.solve([*map(self._switch.get, statements), *literals])
        if satisfiable is None:
            raise PastLimit(f"the solver met its limit of {MAX_CONFLICTS:,} conflicts")
        return model or ()

    def _core(self, statements: Iterable[Statement]) -> list[Statement]:
        blamed = set(self._solver.get_conflict())
        return [statement for statement in statements if -self._switch[statement] in blamed]

    def _adapt(self, literals: Sequence[int]) -> bool:
        """Makes the literals true, and mends each clause that breaks, without ever going back."""
        patient, pinned, changed = self._patient, self._pinned, self._changed
        done = len(changed)
        for literal in literals:
            if -literal in pinned:
                return False
            self._pin(literal)
        choices: list[Clause] = []  # these wait until all that is forced is known
        while done < len(changed) or choices:
            guessing = done == len(changed)
            clauses = [choices.pop()] if guessing else self._clauses_with.get(-changed[done], ())
            done += not guessing
            for clause in filter(patient.isdisjoint, clauses):
                free = [literal for literal in clause if -literal not in pinned]
                if not free:
                    return False
                if len(free) == 1:
                    self._pin(free[0])
                elif guessing:
                    self._pin(self._random.choice(free))
                else:
                    choices.append(clause)
        return True

    def _pin(self, literal: int) -> None:
        self._pinned.add(literal)
        if literal not in self._patient:
            self._patient.remove(-literal)
            self._patient.add(literal)
            self._changed.append(literal)

    def _undo(self) -> None:
        self._patient.difference_update(self._changed)
        self._patient.update(-literal for literal in self._changed)
        self._pinned = {TRUE}
        self._changed.clear()
