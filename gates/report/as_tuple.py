"""Has pydantic read a sequence as a tuple, and write any sequence as it would that tuple."""

from typing import Any, get_args


class AsTuple:
    @staticmethod
    def __get_pydantic_core_schema__(sequence: Any, handler: Any) -> Any:
        from pydantic_core import core_schema  # commands that only print a report start sooner

        schema = core_schema.tuple_variable_schema(handler.generate_schema(get_args(sequence)[0]))
        written = core_schema.wrap_serializer_function_ser_schema(
            lambda value, write: write(tuple(value)), schema=schema
        )
        return {**schema, "serialization": written}
