from polynb.runtime.newest import Admitted
from tests.runtime.programs import desk
from tests.support.stores import on_both

pytestmark = on_both


def test_a_dead_letter_is_logged_once_it_is_committed(caplog):
    with desk() as rig:
        rig._enter_service(Admitted())
        rig.dispatch("d", "Tell", {"to": "nobody"})
        assert caplog.messages == []
        rig.run_until_idle()
    assert caplog.messages == ["'d': `Count` is a dead letter, as no instance 'nobody' can take it"]
