"""What shows that a piece of text has to do with torch's compiler, though it holds no whole message."""

import re

EXCEPTIONS = (
    # Dynamo
    *("Unsupported", "UserError", "TorchDynamoException", "ArgsMismatchError", "AttributeMutationError"),
    *("CacheLimitExceeded", "CondOpArgsMismatchError", "IncorrectUsage", "InfiniteGeneratorError", "InvalidBackend"),
    *("PackageError", "RecompileError", "RecompileLimitExceeded", "ResetRequired", "ResumePrologueTracingError"),
    *("SideEffectsError", "SkipFrame", "SkipCodeRecursiveException", "StepUnsupported", "SpeculationLogDivergence"),
    *("UncapturedHigherOrderOpError", "UnknownPropertiesDuringBackwardTrace", "UnsafeScriptObjectError"),
    *("AccuracyError", "AsPythonConstantNotImplementedError", r"Observed\w{0,30}", r"\w{0,30}RestartAnalysis"),
    # Inductor
    *("BypassFxGraphCache", "CUDACompileError", "CantSplit", "CppWrapperCode[Gg]enError", "ErrorFromChoice"),
    *("GPUTooOldForTriton", "MissingOperatorWith(?:out)?Decomp", "NoTritonConfigsError", "SubprocException"),
    *("SubgraphLoweringException", "TritonMissing"),
    # AOTAutograd, fake tensors and symbolic shapes
    *("BypassAOTAutogradCache", "UnsupportedAliasMutationException", "DataDependentOutputException"),
    *("DynamicOutputShapeException", "FakeTensorDeviceMismatchError", "MetadataMismatchError"),
    *("Unsupported(?:FakeTensor|MutationAliasing|Operator)Exception", "PendingUnbackedSymbolNotFound"),
    "ValueRangeError",
    # Export
    *("ExportError", "ExportPassBaseError", "SerializeError", "SpecViolationError", "TraceError"),
)
"""The compiler's exceptions, as a notebook or an application names them. Other programs use some of these names too."""
EXCEPTION = "|".join(EXCEPTIONS)

PACKAGE = (
    r"torch[./\\]_?(?:dynamo|inductor|export|compiler|subclasses|higher_order_ops|guards)\b"
    r"|torch[./\\](?:_functorch[./\\](?:_?aot_autograd|partitioners)|fx[./\\]experimental|utils[./\\]_sympy)"
)
WORD = (
    rf"{PACKAGE}|torch\.(?:compile|cond)\b|'torch' has no attribute 'compile|\b(?:[Tt]orch)?(?:[Dd]ynamo|[Ii]nductor)\b"
    r"|TORCH(?:DYNAMO|INDUCTOR|_COMPILE)_|torchinductor_|AOTAutograd|aot_autograd|AOTInductor|OptimizedModule|_orig_mod"
    r"|F(?:ake|unctional)Tensor|\bSym(?:Int|Float|Bool|Node)|symbolic sizes|[Gg]raph break|CUDAGraph|cudagraph"
    r"|HigherOrderOp|flex_attention|FlexAttention|compile-graph-break-site"
)
FAILED_GUARD = (
    r"tensor '.{1,200}' (?:size|stride|rank|dtype|requires_grad|dispatch key set) mismatch|GLOBAL_STATE changed"
)

MARK = re.compile(
    rf"(?m){WORD}|{FAILED_GUARD}|\b[Tt]riton\b|FrameSummary file|Graph Break Count|(?:^|\s)(?:{EXCEPTION}): "
)
