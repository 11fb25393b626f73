"""The `[outcomes.NAME]` section of the project file."""

from datetime import date
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from wardgraph.embeddings.text.encoder import EncoderSettings
from wardgraph.support.settings import ProjectPath, Settings

Sources = Annotated[
    tuple[str, ...], BeforeValidator(lambda names: [names] if isinstance(names, str) else names)
]


class OutcomeSettings(Settings):
    label: Annotated[Literal["mortality", "readmission"] | ProjectPath, Field(union_mode="left_to_right")]
    hours: float | None = Field(None, gt=0, le=8760)  # the prediction time, from the start of the stay
    at: Literal["discharge"] | None = None
    days: int = Field(30, ge=1, le=3650)  # from discharge, within which an admission is a readmission
    from_age: float | None = Field(None, ge=0)  # younger patients are left out
    variables: tuple[str, ...] | None = None  # the values that the model sees; all, if not given
    train_on: Sources = ()  # names of [[records]]; all but those in test_on, if none is given
    split: Literal["patient", "date", "source"] | None = None
    test_on: Sources = ()
    test_from: date | None = None  # the first day of the test part, in UTC
    test_share: float = Field(0.2, ge=0.05, le=0.5)
    compare_encoders: tuple[EncoderSettings, ...] = ()  # for `train --ablate`

    @property
    def split_by(self) -> str:
        return self.split or ("source" if self.test_on else "date" if self.test_from else "patient")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not isinstance(self.label, str) and not self.label.suffix:
            raise ValueError('`label` must be "mortality", "readmission" or a file of stay_id,label')
        if self.hours and self.at:
            raise ValueError('give `hours` or `at = "discharge"`, not both')
        if not (self.hours or self.at or self.label == "readmission"):
            raise ValueError('say when to predict, with `hours = 24` or `at = "discharge"`')
        if self.at and self.label == "mortality":
            raise ValueError("death in hospital is already known at discharge, so give `hours`")
        if (self.split_by == "source") != bool(self.test_on):
            raise ValueError('`test_on` goes with `split = "source"`, which needs it')
        if self.test_from and self.split_by != "date":
            raise ValueError('`test_from` goes with `split = "date"`')
        if both := sorted({*self.train_on} & {*self.test_on}):
            raise ValueError(f"{both[0]!r} is in both `train_on` and `test_on`")
        return self
