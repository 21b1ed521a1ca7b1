package dev.tenon.server.internal.admin;

import com.google.protobuf.ByteString;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Which code answers which request, who may ask, and on which node. */
final class AdminRouter {
    private static final String API = "/api/v1";
    private static final String TRANSACTION = API + "/transactions/{xid}";
    private static final String BRANCH = TRANSACTION + "/branches/{branch}";
    private static final String LOCAL = "local";

    private static final Map<String, String> FILE_TYPES = Map.of(
            "html", "text/html; charset=utf-8",
            "js", "text/javascript; charset=utf-8",
            "css", "text/css; charset=utf-8",
            "svg", "image/svg+xml",
            "yaml", "application/yaml");

    enum Access {
        /** Anyone may ask. The answer holds no data, and never waits. */
        OPEN,
        /** Each node answers an operator for itself. */
        NODE,
        /** The leader answers an operator. With the parameter {@code local}, where there is one, any node does. */
        LEADER
    }

    /** Returns null to send the caller to the leader. */
    interface Handler {
        @Nullable
        AdminReply handle(AdminRequest request);
    }

    record Route(String method, String path, Access access, List<String> parameters, Handler handler) {
        boolean matches(String requested) {
            return requested.matches(path.replaceAll("\\{\\w+}", "[^/]+"));
        }
    }

    final List<Route> routes = new ArrayList<>();
    private final AdminBackend backend;
    private final AdminAuthenticator authenticator;

    AdminRouter(AdminBackend backend, AdminAuthenticator authenticator, MonitoringRoutes monitoring) {
        this.backend = backend;
        this.authenticator = authenticator;
        QueryRoutes queries = new QueryRoutes(backend);
        TransactionRoutes transactions = new TransactionRoutes(backend, queries);
        ClusterRoutes cluster = new ClusterRoutes(backend);
        OrphanRoutes orphans = new OrphanRoutes(backend);
        // A node that meets a fault closes this port, so an answer is all there is to check.
        get("/health/live", Access.OPEN, request -> AdminReply.done("Live."));
        get("/health/ready", Access.OPEN, monitoring::ready);
        get("/metrics", Access.NODE, monitoring::metrics);
        get(API + "/overview", Access.NODE, monitoring::overview);
        get(API + "/cluster", Access.NODE, request -> AdminReply.json(backend.cluster()));
        String[] search = {"state", "olderThan", "name", "businessKey", "resource", "limit", "cursor", LOCAL};
        get(API + "/transactions", Access.LEADER, queries::transactions, search);
        get(TRANSACTION, Access.LEADER, request -> AdminReply.json(queries.detail(request.xid())), LOCAL);
        get(BRANCH, Access.LEADER, request -> AdminReply.json(queries.branch(request)), LOCAL);
        get(API + "/locks", Access.LEADER, queries::locks, "resource", "table", "key", "waiting", "limit", LOCAL);
        get(API + "/resources", Access.LEADER, queries::resources, LOCAL);
        get(API + "/orphans", Access.LEADER, orphans::list, "xid", "resource", "goneCluster", "limit", "cursor");
        get(API + "/audit", Access.LEADER, queries::audit, "xid", "limit", "cursor", LOCAL);
        post(TRANSACTION + "/rollback", transactions::rollBack);
        post(TRANSACTION + "/retry", transactions::retry);
        post(TRANSACTION + "/overrule", transactions::overrule);
        post(BRANCH + "/resolve", transactions::resolve);
        post(BRANCH + "/export", transactions::export);
        post(API + "/resources/retire", cluster::retire);
        post(API + "/orphans/{xid}/settle", orphans::settle, "goneCluster");
        post(API + "/cluster/add", cluster::add);
        post(API + "/cluster/remove", cluster::remove);
        post(API + "/cluster/transfer", cluster::transfer);
        post(API + "/backup", cluster::backup, LOCAL);
    }

    /** Finds the route of a request that may use it. It never waits. */
    Route route(AdminRequest request) {
        for (Route route : routes) {
            if (route.matches(request.path)) {
                if (route.access() != Access.OPEN) {
                    authenticator.authenticate(request);
                    request.allowOnly(route.parameters());
                }
                return requireMethod(route, request);
            }
        }
        AdminReply file = file(request.path);
        return requireMethod(new Route("GET", request.path, Access.OPEN, List.of(), unused -> file), request);
    }

    AdminReply answer(Route route, AdminRequest request) {
        boolean here = route.access() != Access.LEADER || backend.isLeading() || request.flag(LOCAL);
        AdminReply reply = here ? route.handler().handle(request) : null;
        if (reply != null) {
            return reply;
        }
        String leader = backend.leaderUrl();
        if (leader == null) {
            String hint = route.parameters().contains(LOCAL)
                    ? " With --local (local=true), this node uses its own copy, which may be behind."
                    : "";
            String message = "The cluster has no leader, so nothing was done. Is a majority of its members running?";
            return AdminReply.problem(AdminException.UNAVAILABLE, message + hint, Map.of("Retry-After", "1"));
        }
        String location = leader + request.path + (request.rawQuery.isEmpty() ? "" : "?" + request.rawQuery);
        return AdminReply.problem(307, "This node does not lead. Ask " + leader + ".", Map.of("Location", location));
    }

    private static Route requireMethod(Route route, AdminRequest request) {
        if (!route.method().equals(request.method)) {
            throw new AdminException(AdminException.WRONG_METHOD, "This route takes " + route.method() + " only.");
        }
        return route;
    }

    /** The console's files and the API's description. The pattern lets no path lead out of their folder. */
    private static AdminReply file(String path) {
        String name = path.equals("/") ? "/index.html" : path;
        String type = name.matches("/[a-z-]+\\.[a-z]+") ? FILE_TYPES.get(name.substring(name.indexOf('.') + 1)) : null;
        try (InputStream in = type == null ? null : AdminRouter.class.getResourceAsStream("web" + name)) {
            if (type == null || in == null) {
                throw AdminException.notFound("There is no such route. /openapi.yaml lists them.");
            }
            return new AdminReply(200, type, Map.of(), new AdminReply.Bytes(ByteString.readFrom(in)));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private void get(String path, Access access, Handler handler, String... parameters) {
        routes.add(new Route("GET", path, access, List.of(parameters), handler));
    }

    private void post(String path, Handler handler, String... parameters) {
        routes.add(new Route("POST", path, Access.LEADER, List.of(parameters), handler));
    }
}
