"""A route drawn forward or backward, in the way that suits its kind."""

from collections.abc import Sequence

from opatlas.pictures.fixed import FixedBackward, FixedForward
from opatlas.pictures.layout import RouteLayout
from opatlas.pictures.picture import Picture, View
from opatlas.pictures.products import ProductBackward, ProductForward
from opatlas.pictures.slopes import SlopesBackward, SlopesForward
from opatlas.routing.route import Route
from opatlas.routing.steering import Steering


def _layouts(route: Route) -> tuple[type[RouteLayout], type[RouteLayout]]:
    if route.edge_partners is not None:
        return ProductForward, ProductBackward
    if route.kinks is not None:
        return SlopesForward, SlopesBackward
    return FixedForward, FixedBackward


def draw_forward(
    route: Route, steering: Steering, label: str, notes: Sequence[str], view: View
) -> Picture:
    forward, _ = _layouts(route)
    return forward(route, steering, view).draw(label, notes)


def draw_backward(
    route: Route, steering: Steering, label: str, notes: Sequence[str], view: View
) -> Picture:
    _, backward = _layouts(route)
    return backward(route, steering, view).draw(label, notes)
