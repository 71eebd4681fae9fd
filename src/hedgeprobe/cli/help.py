"""Help that names an argument as the manual does, without Typer's braces and Python types."""

from typing import Any

from typer.core import TyperCommand


class Command(TyperCommand):
    def _arguments(self) -> list[Any]:
        return [parameter for parameter in self.params if parameter.param_type_name == "argument"]

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return ["[OPTIONS]", *(argument.metavar for argument in self._arguments())]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        arguments = self._arguments()
        options = [option.get_help_record(ctx) for option in self.get_params(ctx) if option not in arguments]
        for title, records in (
            ("Arguments", [(each.metavar, each.help) for each in arguments]),
            ("Options", options),
        ):
            if records:
                with formatter.section(title):
                    formatter.write_dl(records)

    def get_short_help_str(self, limit: int = 0) -> str:
        """The whole first sentence, which the list of commands then wraps."""
        return super().get_short_help_str(1000)
