"""Random programs of nested branches, loops and jumps mean on tensors what they mean on Python's integers."""

import os
import random
import runpy

import evenflow as tf
import pytest

SEED, PROGRAMS = int(os.environ.get("FUZZ_SEED", "0")), int(os.environ.get("FUZZ_CALLS", "150"))
NAMES = ["a", "b", "c", "box.d"]


class Writer:
    def __init__(self, seed):
        self.rng, self.loops = random.Random(seed), 0

    def value(self):
        return f"({self.rng.choice(NAMES)} * {self.rng.randint(1, 5)} + {self.rng.choice([*NAMES, '1'])}) % 11"

    def test(self):
        plain = f"{self.rng.choice(NAMES)} {self.rng.choice(['<', '>', '=='])} {self.rng.randint(2, 8)}"
        kind = self.rng.random()
        if kind < 0.6:
            return plain
        return (
            self.rng.choice(["True", "False"])
            if kind < 0.7
            else f"{plain} {self.rng.choice(['and', 'or not'])} ({self.test()})"
        )

    def block(self, depth, in_loop):
        lines = [line for _ in range(self.rng.randint(1, 3)) for line in self.statement(depth, in_loop)]
        if self.rng.random() < 0.3:
            lines.append(self.rng.choice([f"return {self.value()}", *in_loop * ["break", "continue"] * 2]))
        return [f"    {line}" for line in lines]

    def statement(self, depth, in_loop):
        kind = self.rng.choice(["assign", "assign", "temporary", *(depth < 3) * ["if", "if", "for", "while"]])
        if kind == "assign":
            return [f"{self.rng.choice(NAMES)} = {self.value()}"]
        if kind == "temporary":
            return [f"t = {self.value()}", f"{self.rng.choice(NAMES)} = t if {self.test()} else t // 2"]
        otherwise = ["else:", *self.block(depth + 1, in_loop)] if self.rng.random() < 0.35 else []
        if kind == "if":
            return [f"if {self.test()}:", *self.block(depth + 1, in_loop), *otherwise]
        self.loops += 1
        i, limit = f"i{self.loops}", self.rng.choice(["2", f"{self.rng.choice(NAMES)} % 4"])
        head = (
            [f"for {i} in range({limit}):"] if kind == "for" else [f"{i} = 0", f"while {i} < {limit}:", f"    {i} += 1"]
        )
        return [*head, f"    a = (a + {i}) % 11", *self.block(depth + 1, True), *otherwise]

    def program(self):
        body = [*self.block(0, False), "    return a + 11 * b + 121 * c"]
        wrapper = ["def run(a, b):", "    box = Box()", "    box.d = a + b", "    return f(a, b, 3, box), box.d"]
        return "\n".join(["class Box: pass", "def f(a, b, c, box):", *body, *wrapper])


@pytest.mark.parametrize("part", range(5))
def test_random_programs(part, tmp_path):
    for number in range(part, PROGRAMS, 5):
        source = Writer(f"{SEED} {number}").program()
        (path := tmp_path / f"program_{number}.py").write_text(source)
        run = runpy.run_path(str(path))["run"]
        traced = tf.function(run)
        for a, b in [(0, 0), (3, 7), (5, 2), (9, 4), (2, 10), (7, 7)]:
            try:
                assert tuple(map(int, traced(tf.constant(a), tf.constant(b)))) == run(a, b)
            except Exception as error:
                error.add_note(source)
                raise
