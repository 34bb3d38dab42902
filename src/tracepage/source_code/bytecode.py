"""Turns the bytecode that torch logs for a resume function back into a rough syntax tree.

That bytecode is the whole original function behind a jump to the place of the break. The tree is flat, and shows only
where each value goes. The log may come from any Python, so the listing is read as text.
"""

import ast
import re
from typing import NamedTuple

from tracepage.source_code.lines import Line
from tracepage.source_code.trees import Tree

_INSTRUCTION = re.compile(
    r"^ *(?:(?:\d+|--) +)??(?:>> +)?(?:(?P<label>\d+|L\d+):? +)?(?P<name>[A-Z][A-Z_]+)\b(?: +(?P<number>\d+))?"
    r"(?: \((?P<text>.*)\))? *$",
    re.MULTILINE,
)
_MOST_INSTRUCTIONS = 5000
_MOST_OPERANDS = 50
_NULL = re.compile(r"NULL(?:\|self)? \+ | \+ NULL(?:\|self)?")
_LEAVES_THE_VALUES_ALONE = re.compile(
    r"RESUME|NOP|PRECALL|PUSH_NULL|KW_NAMES|EXTENDED_ARG|TO_BOOL|NOT_TAKEN|COPY_FREE_VARS|MAKE_CELL|DELETE_FAST"
    r"|CONVERT_VALUE|LIST_TO_TUPLE|CALL_INTRINSIC_1|POP_BLOCK"
)
_COLLECTS = re.compile(r"BUILD_(?:TUPLE|LIST|SET|STRING)")


class _Instruction(NamedTuple):
    label: str
    name: str
    number: int
    text: str

    @property
    def target(self) -> str:
        return self.text.removeprefix("to ")

    @property
    def ends_a_block(self) -> bool:
        return self.name.startswith(("JUMP_", "RETURN_", "RAISE_", "RERAISE")) and "_IF_" not in self.name


def line_of_the_break(listing: str) -> Line | None:
    """The statement that was running when the graph broke, in its whole function."""
    instructions = [
        _Instruction(match["label"] or "", match["name"], int((match["number"] or "0")[:9]), match["text"] or "")
        for match in _INSTRUCTION.finditer(listing.partition("ExceptionTable:")[0])
    ][:_MOST_INSTRUCTIONS]
    jump = next((at for at, one in enumerate(instructions) if one.name in ("JUMP_FORWARD", "JUMP_ABSOLUTE")), None)
    if jump is None:
        return None
    machine = _Machine(instructions[jump + 1 :], resumes_at=instructions[jump].target)
    machine.run()
    if machine.broke is None:
        return None
    tree = Tree(ast.Module(machine.statements, []))
    is_placed = isinstance(tree.parent(machine.broke), ast.expr | ast.stmt) or isinstance(machine.broke, ast.stmt)
    return Line(tree, [tree.statement_of(machine.broke)]) if is_placed else None


def _unknown() -> ast.expr:
    return ast.Name("?", ast.Load())


class _Machine:
    """Runs each instruction once, from top to bottom, on expressions in place of values."""

    def __init__(self, instructions: list[_Instruction], resumes_at: str) -> None:
        self._instructions, self._resumes_at = instructions, resumes_at
        self._positions = {one.label: at for at, one in enumerate(instructions) if one.label}
        self._stack: list[ast.expr] = []
        self._stacks_at_targets: dict[str, list[ast.expr]] = {}
        self.statements: list[ast.stmt] = []
        self.broke: ast.AST | None = None

    def run(self) -> None:
        for position, instruction in enumerate(self._instructions):
            if instruction.label == self._resumes_at and self._stack and self.broke is None:
                self.broke = self._stack[-1]
            if "JUMP" in instruction.name and "_IF_" in instruction.name:
                self._branch(instruction, position)
            elif not (_LEAVES_THE_VALUES_ALONE.fullmatch(instruction.name) or self._load(instruction)):
                self._step(instruction)
            if instruction.ends_a_block and self._instructions[position + 1 :]:
                self._stack = self._stacks_at_targets.pop(self._instructions[position + 1].label, [])

    def _pop(self, count: int) -> list[ast.expr]:
        values = [self._stack.pop() if self._stack else _unknown() for _ in range(min(count, _MOST_OPERANDS))]
        return values[::-1]

    def _load(self, instruction: _Instruction) -> bool:
        name, text = instruction.name, _NULL.sub("", instruction.text)
        if name in ("LOAD_ATTR", "LOAD_METHOD"):
            self._stack.append(ast.Attribute(self._pop(1)[0], text, ast.Load()))
        elif name in ("LOAD_CONST", "LOAD_SMALL_INT"):
            self._stack.append(ast.Constant(None if text == "None" else text if text.startswith(("'", '"')) else 0))
        elif name.startswith("LOAD_") and name != "LOAD_SUPER_ATTR":
            self._stack += [ast.Name(part, ast.Load()) for part in text.split(", ")]
        else:
            return False
        return True

    def _step(self, instruction: _Instruction) -> None:
        if value := self._value_of(instruction):
            self._stack.append(value)
        elif instruction.name.startswith("STORE_") and instruction.name != "STORE_SLICE":
            self._store(instruction)
        elif instruction.name == "UNPACK_SEQUENCE":
            self._unpack(instruction.number)
        elif instruction.name == "ROT_TWO" or (instruction.name == "SWAP" and instruction.number == 2):
            self._stack += self._pop(2)[::-1]
        elif instruction.name == "POP_TOP":
            self.statements.append(ast.Expr(self._pop(1)[0]))
        elif instruction.name == "RETURN_VALUE":
            self.statements.append(ast.Return(self._pop(1)[0]))
        elif instruction.name == "GET_ITER":
            self.statements.append(ast.For(ast.Name("?", ast.Store()), self._pop(1)[0], [], []))
        elif instruction.name == "JUMP_FORWARD":
            self._give_up(self._pop(min(len(self._stack), 1)))
        else:
            self._give_up(self._pop(len(self._stack)))

    def _give_up(self, values: list[ast.expr]) -> None:
        """Records that the values are used in a way that is not understood, as arguments of an unknown function."""
        if values:
            self.statements.append(ast.Expr(ast.Call(_unknown(), values, [])))

    def _value_of(self, instruction: _Instruction) -> ast.expr | None:
        name, number = instruction.name, instruction.number
        if name in ("CALL", "CALL_FUNCTION", "CALL_METHOD", "CALL_KW", "CALL_FUNCTION_KW"):
            self._pop(1 if name.endswith("_KW") else 0)  # the names of the keywords
            function, *arguments = self._pop(number + 1)
            return ast.Call(function, arguments, [])
        if name == "BINARY_SUBSCR" or instruction.text == "[]":
            container, index = self._pop(2)
            return ast.Subscript(container, index, ast.Load())
        if name == "BINARY_SLICE":
            container, lower, upper = self._pop(3)
            return ast.Subscript(container, ast.Slice(lower, upper), ast.Load())
        if name == "BUILD_SLICE":
            return ast.Slice(*self._pop(min(number, 3)))
        if name.startswith(("BINARY_", "INPLACE_")):
            left, right = self._pop(2)
            return ast.BinOp(left, ast.Mod() if instruction.text == "%" or "MODULO" in name else ast.Add(), right)
        if name in ("COMPARE_OP", "IS_OP", "CONTAINS_OP"):
            left, right = self._pop(2)
            return ast.Compare(left, [ast.Is() if name == "IS_OP" else ast.Eq()], [right])
        if name.startswith("UNARY_"):
            return ast.UnaryOp(ast.USub(), self._pop(1)[0])
        if name.startswith("FORMAT_"):
            has_a_format = name == "FORMAT_WITH_SPEC" or "with format" in instruction.text
            return ast.FormattedValue(self._pop(2 if has_a_format else 1)[0], -1, None)
        if _COLLECTS.fullmatch(name):
            return ast.Tuple(self._pop(number), ast.Load())
        if name in ("BUILD_MAP", "BUILD_CONST_KEY_MAP"):
            return ast.Tuple(self._pop(2 * number if name == "BUILD_MAP" else number + 1), ast.Load())
        return None

    def _store(self, instruction: _Instruction) -> None:
        target: ast.expr
        if instruction.name == "STORE_ATTR":
            target = ast.Attribute(self._pop(1)[0], instruction.text, ast.Store())
        elif instruction.name == "STORE_SUBSCR":
            container, index = self._pop(2)
            target = ast.Subscript(container, index, ast.Store())
        else:
            target = ast.Name(instruction.text.partition(", ")[0], ast.Store())
        self.statements.append(ast.Assign([target], self._pop(1)[0]))
        # From Python 3.13, one instruction may do the work of two.
        if second := instruction.name.partition("STORE_FAST_")[2]:
            following = _Instruction("", second, 0, instruction.text.partition(", ")[2])
            if not self._load(following):
                self._store(following)

    def _unpack(self, count: int) -> None:
        name = f"?{len(self.statements)}"
        self.statements.append(ast.Assign([ast.Name(name, ast.Store())], self._pop(1)[0]))
        self._stack += [ast.Name(name, ast.Load()) for _ in range(min(count, _MOST_OPERANDS))]

    def _branch(self, instruction: _Instruction, position: int) -> None:
        test = self._pop(1)[0]
        if "NONE" in instruction.name:
            test = ast.Compare(test, [ast.Is()], [ast.Constant(None)])
        self._stacks_at_targets[instruction.target] = list(self._stack)
        sides = [self._block_at(at) for at in (position + 1, self._positions.get(instruction.target, position + 1))]
        first_labels = [side[0].label for side in sides if side]
        raises = any(side and side[-1].name == "RAISE_VARARGS" for side in sides)
        body: list[ast.stmt] = [ast.Raise()] if raises else []
        statement = (
            ast.While(test, [], [])
            if self._is_the_test_of_a_loop(position, first_labels[:1])
            else ast.If(test, body, [])
        )
        self.statements.append(statement)
        if self._resumes_at in first_labels and self.broke is None:
            self.broke = statement

    def _is_the_test_of_a_loop(self, position: int, body: list[str]) -> bool:
        """Python puts the test of a `while` both before the body and after it."""
        for distance, jump in enumerate(self._instructions[position:]):
            target = self._positions.get(jump.target) if "JUMP" in jump.name else None
            if target is not None and target < position + distance and self._instructions[target].name != "FOR_ITER":
                is_this_test = distance == 0 or (distance == 1 and jump.name == "JUMP_BACKWARD")
                if is_this_test or [jump.target] == body:
                    return True
        return False

    def _block_at(self, position: int) -> list[_Instruction]:
        """The instructions from this position up to the next jump of any kind."""
        block = []
        for instruction in self._instructions[position:]:
            if instruction.name != "NOT_TAKEN":
                block.append(instruction)
            if instruction.ends_a_block or "JUMP" in instruction.name:
                break
        return block
