"""Qdrant's gRPC API over Qdrant's own in-process engine, for tests only.

Storage, filtering and scoring are the engine's. This file translates the calls
that the vector adapter and its tests make, keeps the aliases, and refuses the
rest. It is one node with one shard, and nothing in it survives a restart.
"""

import shutil
import tempfile
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from pathlib import Path
from typing import Any

import grpc
import qdrant_edge as edge
from google.protobuf.message_factory import GetMessageClass
from loopback import serve_until_orphaned
from qdrant_client import grpc as pb
from qdrant_client.conversions.conversion import grpc_to_payload, payload_to_grpc
from qdrant_client.grpc import collections_service_pb2, points_service_pb2, qdrant_pb2

Message = Any  # a protobuf message, of the type that the service gives each call


class RefusalError(Exception):
    """A reply other than OK."""

    def __init__(self, code: grpc.StatusCode, message: str) -> None:
        super().__init__(message)
        self.code = code


def unsupported(what: str) -> RefusalError:
    return RefusalError(grpc.StatusCode.UNIMPLEMENTED, f"the bridge has no {what}")


def point_id(message: Message) -> Any:
    return message.uuid if message.HasField("uuid") else message.num


def point_id_message(value: object) -> Message:
    return (
        pb.PointId(num=value) if isinstance(value, int) else pb.PointId(uuid=str(value))
    )


def condition(message: Message) -> Any:
    match kind := message.WhichOneof("condition_one_of"):
        case "has_id":
            return edge.HasIdCondition({point_id(p) for p in message.has_id.has_id})
        case "has_vector":
            return edge.HasVectorCondition(message.has_vector.has_vector)
        case "field" if message.field.match.HasField("keywords"):
            keywords = list(message.field.match.keywords.strings)
            return edge.FieldCondition(message.field.key, match=edge.MatchAny(keywords))
        case _:
            raise unsupported(f"such {kind} condition")


def conditions(messages: Iterable[Message]) -> list[Any] | None:
    """Drop empty conditions and empty lists, as the server does: both fail open."""
    return [condition(m) for m in messages if m.WhichOneof("condition_one_of")] or None


def engine_filter(message: Message) -> edge.Filter:
    if message.HasField("min_should"):
        raise unsupported("min_should")
    return edge.Filter(
        must=conditions(message.must),
        should=conditions(message.should),
        must_not=conditions(message.must_not),
    )


def with_payload(message: Message) -> Any:
    return (
        list(message.include.fields) if message.HasField("include") else message.enable
    )


def found(kind: Message, point: Any, **more: float) -> Message:
    payload = payload_to_grpc(point.payload or {})
    return kind(id=point_id_message(point.id), payload=payload, **more)


class Bridge:
    """The calls, each named as in Qdrant's services."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.shards: dict[str, edge.EdgeShard] = {}
        self.aliases: dict[str, str] = {}

    def shard(self, request: Message) -> edge.EdgeShard:
        name = self.aliases.get(request.collection_name, request.collection_name)
        if name not in self.shards:
            raise RefusalError(
                grpc.StatusCode.NOT_FOUND, f"Collection `{name}` doesn't exist!"
            )
        return self.shards[name]

    def update(self, request: Message, operation: edge.UpdateOperation) -> Message:
        self.shard(request).update(operation)
        status = (
            pb.UpdateStatus.Completed if request.wait else pb.UpdateStatus.Acknowledged
        )
        return pb.PointsOperationResponse(result=pb.UpdateResult(status=status))

    def qdrant_HealthCheck(self, _: Message) -> Message:
        title = "test bridge over qdrant-edge-py"
        return qdrant_pb2.HealthCheckReply(
            title=title, version=version("qdrant-edge-py")
        )

    def collections_Create(self, request: Message) -> Message:
        name = request.collection_name
        if name in self.shards or name in self.aliases:
            raise RefusalError(
                grpc.StatusCode.ALREADY_EXISTS, f"`{name}` already exists!"
            )
        vectors = {
            vector: edge.EdgeVectorParams(
                p.size, getattr(edge.Distance, pb.Distance.Name(p.distance))
            )
            for vector, p in request.vectors_config.params_map.map.items()
        }
        config = edge.EdgeConfig(
            vectors,
            on_disk_payload=request.on_disk_payload,
            wal_enabled=False,
            max_search_threads=1,
        )
        (self.root / name).mkdir()
        self.shards[name] = edge.EdgeShard.create(str(self.root / name), config)
        return pb.CollectionOperationResponse(result=True)

    def collections_Delete(self, request: Message) -> Message:
        name = request.collection_name
        if name not in self.shards:
            return pb.CollectionOperationResponse(result=False)
        self.aliases = {alias: to for alias, to in self.aliases.items() if to != name}
        self.shards.pop(name).close()
        shutil.rmtree(self.root / name)
        return pb.CollectionOperationResponse(result=True)

    def collections_List(self, _: Message) -> Message:
        return pb.ListCollectionsResponse(
            collections=[pb.CollectionDescription(name=name) for name in self.shards]
        )

    def collections_ListAliases(self, _: Message) -> Message:
        pairs = [
            pb.AliasDescription(alias_name=a, collection_name=c)
            for a, c in self.aliases.items()
        ]
        return pb.ListAliasesResponse(aliases=pairs)

    def collections_UpdateAliases(self, request: Message) -> Message:
        for action in request.actions:
            if not action.HasField("create_alias"):
                raise unsupported(action.WhichOneof("action"))
            create = action.create_alias
            self.shard(create)
            if create.alias_name in self.shards:
                raise RefusalError(
                    grpc.StatusCode.ALREADY_EXISTS, "a collection has that name"
                )
            self.aliases[create.alias_name] = create.collection_name
        return pb.CollectionOperationResponse(result=True)

    def points_CreateFieldIndex(self, request: Message) -> Message:
        if request.field_type != pb.FieldType.FieldTypeKeyword:
            raise unsupported("index but the keyword one")
        schema: Any = edge.PayloadSchemaType.Keyword
        return self.update(
            request, edge.UpdateOperation.create_field_index(request.field_name, schema)
        )

    def points_Upsert(self, request: Message) -> Message:
        points = [
            edge.Point(
                point_id(p.id),
                {
                    name: list(v.dense.data)
                    for name, v in p.vectors.vectors.vectors.items()
                },
                grpc_to_payload(p.payload),
            )
            for p in request.points
        ]
        return self.update(request, edge.UpdateOperation.upsert_points(points))

    def points_Delete(self, request: Message) -> Message:
        if request.points.HasField("filter"):
            raise unsupported("deletion by filter")
        ids = [point_id(p) for p in request.points.points.ids]
        return self.update(request, edge.UpdateOperation.delete_points(ids))

    def points_Get(self, request: Message) -> Message:
        ids = [point_id(p) for p in request.ids]
        records = self.shard(request).retrieve(
            ids, with_payload(request.with_payload), False
        )
        return pb.GetResponse(result=[found(pb.RetrievedPoint, r) for r in records])

    def points_Count(self, request: Message) -> Message:
        count = edge.CountRequest(request.exact, engine_filter(request.filter))
        return pb.CountResponse(
            result=pb.CountResult(count=self.shard(request).count(count))
        )

    def points_Scroll(self, request: Message) -> Message:
        scroll = edge.ScrollRequest(
            offset=point_id(request.offset) if request.HasField("offset") else None,
            limit=request.limit or None,
            filter=engine_filter(request.filter),
            with_payload=with_payload(request.with_payload),
            with_vector=False,
        )
        records, after = self.shard(request).scroll(scroll)
        offset = None if after is None else point_id_message(after)
        return pb.ScrollResponse(
            result=[found(pb.RetrievedPoint, r) for r in records],
            next_page_offset=offset,
        )

    def points_Query(self, request: Message) -> Message:
        return pb.QueryResponse(result=self.query(self.shard(request), request))

    def points_QueryBatch(self, request: Message) -> Message:
        shard = self.shard(request)
        results = [
            pb.BatchResult(result=self.query(shard, q)) for q in request.query_points
        ]
        return pb.QueryBatchResponse(result=results)

    @staticmethod
    def query(shard: edge.EdgeShard, request: Message) -> list[Message]:
        nearest = None
        if request.HasField("query"):
            nearest = edge.Query.Nearest(
                list(request.query.nearest.dense.data), request.using
            )
        query = edge.QueryRequest(
            limit=request.limit or 10,
            query=nearest,
            filter=engine_filter(request.filter),
            with_payload=with_payload(request.with_payload),
            params=edge.SearchParams(exact=request.params.exact),
        )
        return [found(pb.ScoredPoint, p, score=p.score) for p in shard.query(query)]


def handler(
    call: Callable[[Message], Message], request_type: Message, lock: threading.Lock
) -> Any:
    def handle(request: Message, context: grpc.ServicerContext) -> bytes:
        try:
            with lock:
                return bytes(call(request).SerializeToString())
        except RefusalError as refusal:
            context.abort(refusal.code, str(refusal))
        except Exception as error:  # noqa: BLE001 - the engine raises no other kind
            context.abort(grpc.StatusCode.INVALID_ARGUMENT, str(error))

    return grpc.unary_unary_rpc_method_handler(handle, request_type.FromString)


def in_memory() -> Path | None:
    """Return a roomy folder in memory, if any: on disk, the engine's syncs dominate."""
    folder = Path("/dev/shm")
    return (
        folder if folder.is_dir() and shutil.disk_usage(folder).free > 1 << 30 else None
    )


def main() -> None:
    server = grpc.server(
        ThreadPoolExecutor(4), options=[("grpc.max_receive_message_length", -1)]
    )
    with tempfile.TemporaryDirectory(prefix="qdrant-bridge-", dir=in_memory()) as root:
        bridge, lock = Bridge(Path(root)), threading.Lock()
        for module in (qdrant_pb2, collections_service_pb2, points_service_pb2):
            for name, service in module.DESCRIPTOR.services_by_name.items():
                handlers = {
                    method.name: handler(call, GetMessageClass(method.input_type), lock)
                    for method in service.methods
                    if (call := getattr(bridge, f"{name.lower()}_{method.name}", None))
                }
                server.add_registered_method_handlers(service.full_name, handlers)
        port = server.add_insecure_port("127.0.0.1:0")
        server.start()
        serve_until_orphaned(port)
        server.stop(0).wait()
        for shard in bridge.shards.values():
            shard.close()


if __name__ == "__main__":
    main()
