import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.apache.curator.framework.CuratorFramework;
import org.apache.curator.framework.recipes.cache.ChildData;
import org.apache.curator.framework.recipes.cache.CuratorCache;
import org.apache.curator.framework.recipes.cache.TreeCache;
import org.apache.curator.framework.recipes.leader.LeaderLatch;
import org.apache.curator.framework.recipes.leader.LeaderSelector;
import org.apache.curator.framework.recipes.leader.LeaderSelectorListenerAdapter;
import org.apache.curator.framework.recipes.locks.InterProcessMutex;
import org.apache.curator.framework.recipes.watch.PersistentWatcher;
import org.apache.zookeeper.CreateMode;
import org.apache.zookeeper.Watcher;
import org.apache.zookeeper.Watcher.Event.EventType;

/** Runs one of Curator's recipes across the death of the leader: {@code Recipes NAME CONNECT_STRING}. */
final class Recipes {
    private interface Recipe {
        void run(Scene scene) throws Exception;
    }

    private static final Map<String, Recipe> RECIPES = Map.of(
            "InterProcessMutex", Recipes::mutex,
            "LeaderLatch", Recipes::leaderLatch,
            "LeaderSelector", Recipes::leaderSelector,
            "TreeCache", Recipes::treeCache,
            "CuratorCache", Recipes::curatorCache,
            "PersistentWatcher", Recipes::persistentWatcher,
            "namespace", Recipes::namespace);

    public static void main(String[] arguments) throws Exception {
        RECIPES.get(arguments[0]).run(new Scene(arguments[1]));
        System.out.println("passed");
    }

    private static void mutex(Scene scene) throws Exception {
        InterProcessMutex holder = new InterProcessMutex(scene.moving, "/lock");
        InterProcessMutex waiter = new InterProcessMutex(scene.staying, "/lock");
        holder.acquire();
        CompletableFuture<Void> acquired = new CompletableFuture<>();
        Thread waiting = new Thread(() -> {
            try {
                waiter.acquire();
                acquired.complete(null);
            } catch (Exception error) {
                acquired.completeExceptionally(error);
            }
        });
        waiting.setDaemon(true);
        waiting.start();
        Scene.eventually(() -> holder.getParticipantNodes().size() == 2, "the second client queues");

        scene.killLeader();
        Scene.check(waiter.getParticipantNodes().size() == 2 && !acquired.isDone(), "the lock is still held");
        holder.release();
        acquired.get(Scene.PATIENCE_SECONDS, TimeUnit.SECONDS);
        Scene.check(!holder.acquire(100, TimeUnit.MILLISECONDS), "the lock has one holder");
    }

    private static void leaderLatch(Scene scene) throws Exception {
        LeaderLatch first = new LeaderLatch(scene.moving, "/latch", "first");
        LeaderLatch second = new LeaderLatch(scene.staying, "/latch", "second");
        first.start();
        Scene.eventually(first::hasLeadership, "the first latch leads");
        second.start();
        Scene.eventually(() -> second.getParticipants().size() == 2, "the second latch queues");

        scene.killLeader();
        Scene.eventually(first::hasLeadership, "the first latch leads again");
        Scene.check(!second.hasLeadership() && second.getLeader().getId().equals("first"), "the second waits");
        first.close();
        Scene.eventually(second::hasLeadership, "the second latch takes over");
    }

    private static void leaderSelector(Scene scene) throws Exception {
        BlockingQueue<CuratorFramework> leaders = new LinkedBlockingQueue<>();
        Semaphore resignations = new Semaphore(0);
        Function<CuratorFramework, LeaderSelector> start = client -> {
            LeaderSelector selector = new LeaderSelector(client, "/selector", new LeaderSelectorListenerAdapter() {
                @Override
                public void takeLeadership(CuratorFramework leader) throws InterruptedException {
                    leaders.add(client);
                    resignations.acquire();
                }
            });
            selector.autoRequeue();
            selector.start();
            return selector;
        };
        start.apply(scene.moving);
        Scene.check(next(leaders) == scene.moving, "the first selector leads");
        LeaderSelector second = start.apply(scene.staying);
        Scene.eventually(() -> second.getParticipants().size() == 2, "the second selector queues");

        // A selector gives up its leadership when its connection breaks.
        scene.killLeader();
        Scene.check(next(leaders) == scene.staying, "the second selector takes over");
        Scene.eventually(() -> second.getParticipants().size() == 2, "the first selector queues again");
        Scene.check(leaders.isEmpty(), "there is one leader");
        resignations.release();
        Scene.check(next(leaders) == scene.moving, "the first selector leads again");
    }

    @SuppressWarnings("deprecation")
    private static void treeCache(Scene scene) throws Exception {
        followChanges(scene, new TreeCache(scene.moving, "/cache").start()::getCurrentData);
    }

    private static void curatorCache(Scene scene) throws Exception {
        CuratorCache cache = CuratorCache.build(scene.moving, "/cache");
        cache.start();
        followChanges(scene, path -> cache.get(path).orElse(null));
    }

    private static void followChanges(Scene scene, Function<String, ChildData> cache) throws Exception {
        Function<String, String> cached = cache.andThen(node -> node == null ? "absent" : new String(node.getData()));
        for (String path : List.of("/cache/a/changed", "/cache/a/deleted")) {
            scene.staying.create().creatingParentsIfNeeded().forPath(path, "old".getBytes());
            Scene.eventually(() -> cached.apply(path).equals("old"), "the cache has " + path);
        }

        scene.killLeader();
        scene.staying.setData().forPath("/cache/a/changed", "new".getBytes());
        scene.staying.delete().forPath("/cache/a/deleted");
        scene.staying.create().creatingParentContainersIfNeeded().forPath("/cache/b/created", "new".getBytes());
        var expected = Map.of("/cache/a/changed", "new", "/cache/a/deleted", "absent", "/cache/b/created", "new");
        for (var wanted : expected.entrySet()) {
            Scene.eventually(() -> cached.apply(wanted.getKey()).equals(wanted.getValue()), "the cache has " + wanted);
        }
    }

    private static void persistentWatcher(Scene scene) throws Exception {
        List<String> events = new CopyOnWriteArrayList<>();
        Semaphore resets = new Semaphore(0);
        PersistentWatcher watcher = new PersistentWatcher(scene.moving, "/watched", true);
        watcher.getResetListenable().addListener(resets::release);
        watcher.getListenable().addListener(event -> {
            if (event.getType() != EventType.None) {
                events.add(event.getType() + " " + event.getPath());
            }
        });
        watcher.start();
        Scene.eventually(resets::tryAcquire, "the watch is set");
        scene.staying.create().creatingParentsIfNeeded().forPath("/watched/a");
        Scene.eventually(() -> events.size() == 2, "the creates are reported");

        scene.killLeader();
        scene.staying.setData().forPath("/watched/a");
        scene.staying.setData().forPath("/watched/a");
        scene.staying.delete().forPath("/watched/a");
        List<String> wanted = List.of(
                "NodeCreated /watched",
                "NodeCreated /watched/a",
                "NodeDataChanged /watched/a",
                "NodeDataChanged /watched/a",
                "NodeDeleted /watched/a");
        Scene.eventually(() -> events.equals(wanted), "each change is reported once, in order");
    }

    private static void namespace(Scene scene) throws Exception {
        CuratorFramework inside = scene.moving.usingNamespace("app/prod");
        String path = inside.create().withMode(CreateMode.EPHEMERAL_SEQUENTIAL).forPath("/member-");
        Scene.check(path.equals("/member-0000000000"), "the namespace is hidden in " + path);
        BlockingQueue<String> watched = new LinkedBlockingQueue<>();
        inside.getData().usingWatcher((Watcher) event -> {
            if (event.getType() == EventType.NodeDataChanged) {
                watched.add(event.getPath());
            }
        }).forPath(path);

        scene.killLeader();
        scene.staying.setData().forPath("/app/prod" + path);
        Scene.check(path.equals(next(watched)), "the watch fires with the inner path");
        inside.transaction().forOperations(
                inside.transactionOp().check().withVersion(1).forPath(path),
                inside.transactionOp().create().forPath("/kept"));
        scene.moving.close();
        Scene.eventually(
                () -> scene.staying.getChildren().forPath("/app/prod").equals(List.of("kept")), "the ephemeral goes");
    }

    private static <T> T next(BlockingQueue<T> queue) throws InterruptedException {
        return queue.poll(Scene.PATIENCE_SECONDS, TimeUnit.SECONDS);
    }
}
