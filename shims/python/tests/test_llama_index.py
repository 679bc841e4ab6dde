from cambium_retrieve.llama_index import CambiumRetriever
from llama_index.core.schema import MetadataMode


async def test_nodes_carry_envelopes_that_the_model_does_not_see(alice):
    retriever = CambiumRetriever(alice, similarity_top_k=2)
    found = retriever.retrieve("parental leave")
    again = await retriever.aretrieve("parental leave")
    assert [n.node_id for n in found] == [n.node_id for n in again]
    assert len(found) == 2
    assert found[0].score > found[1].score
    assert alice.verify(found[0].metadata["envelope"])["citation_status"] == "current"
    prompt = found[0].get_content(MetadataMode.LLM)
    assert "sixteen weeks" in prompt
    assert "signature" not in prompt


def test_each_retriever_has_its_own_principal(server, alice):
    assert CambiumRetriever(server.client("bob")).retrieve("salary")
    assert CambiumRetriever(alice).retrieve("salary") == []
