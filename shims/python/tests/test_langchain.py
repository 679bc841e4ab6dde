import pytest
from cambium_retrieve import Client, RefusedError
from cambium_retrieve.langchain import CambiumRetriever
from langchain_tests.integration_tests import RetrieversIntegrationTests


class TestStandardSuite(RetrieversIntegrationTests):
    retriever_constructor = CambiumRetriever
    retriever_query_example = "leave"

    @pytest.fixture(autouse=True)
    def connect(self, alice):
        self.alice = alice

    @property
    def retriever_constructor_params(self):
        return {"client": self.alice}


async def test_the_envelope_travels_in_the_metadata(alice):
    [document] = await CambiumRetriever(client=alice).ainvoke("parental leave", k=1)
    envelope = document.metadata["envelope"]
    assert document.page_content == envelope["passage"]
    assert document.metadata["path"] == "handbook/parental-leave.md"
    assert alice.verify(envelope)["citation_status"] == "current"


def test_a_revocation_holds_on_the_next_call(own_server):
    retriever = CambiumRetriever(client=own_server.client("bob"))
    assert "82,000" in retriever.invoke("salary")[0].page_content
    own_server.edit("grants.yaml", "bob: [staff, hr]", "bob: [staff]")
    assert retriever.invoke("salary") == []
    own_server.edit("grants.yaml", "  bob: [staff]\n", "")
    with pytest.raises(RefusedError, match="unknown-principal"):
        retriever.invoke("salary")


def test_traces_do_not_get_the_token(server):
    retriever = CambiumRetriever(client=Client(server.url, "open-sesame"))
    shown = repr(retriever) + str(retriever.to_json())
    assert "Client" in shown
    assert "sesame" not in shown


@pytest.mark.parametrize(
    "setting", [{"requires_current": True}, {"search_kwargs": {"filter": {"a": 1}}}]
)
def test_an_unknown_setting_is_refused(alice, setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        CambiumRetriever(client=alice, **setting)
