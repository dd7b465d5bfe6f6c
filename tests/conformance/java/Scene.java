import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.apache.curator.framework.CuratorFramework;
import org.apache.curator.framework.CuratorFrameworkFactory;
import org.apache.curator.framework.state.ConnectionState;
import org.apache.curator.retry.RetryUntilElapsed;
import org.apache.zookeeper.ZooKeeper;
import org.apache.zookeeper.client.HostProvider;

/** Two clients of an ensemble whose leader is about to be killed. */
final class Scene {
    static final int PATIENCE_SECONDS = 30;

    /** Connected to the leader, so its session has to move. */
    final CuratorFramework moving;
    /** Connected to a follower. */
    final CuratorFramework staying;

    /** The first address is the leader's. */
    Scene(String connectString) throws Exception {
        List<String> addresses = new ArrayList<>(List.of(connectString.split(",")));
        moving = connect(addresses);
        Collections.reverse(addresses);
        staying = connect(addresses);
    }

    /** Has the test kill the leader, and checks that both sessions live on. */
    void killLeader() throws Exception {
        List<Long> sessions = sessions();
        CountDownLatch moved = new CountDownLatch(1);
        moving.getConnectionStateListenable().addListener((client, state) -> {
            if (state == ConnectionState.RECONNECTED) {
                moved.countDown();
            }
        });
        System.out.println("kill the leader");
        new BufferedReader(new InputStreamReader(System.in)).readLine();
        check(moved.await(PATIENCE_SECONDS, TimeUnit.SECONDS), "the leader's client reconnects");
        check(sessions().equals(sessions), "the sessions are the same");
    }

    static void check(boolean holds, String claim) {
        if (!holds) {
            throw new AssertionError("not so: " + claim);
        }
    }

    static void eventually(Callable<Boolean> holds, String claim) throws Exception {
        long deadline = System.nanoTime() + TimeUnit.SECONDS.toNanos(PATIENCE_SECONDS);
        while (!holds.call()) {
            check(System.nanoTime() < deadline, claim);
            Thread.sleep(10);
        }
    }

    private List<Long> sessions() throws Exception {
        List<Long> sessions = new ArrayList<>();
        for (CuratorFramework client : List.of(moving, staying)) {
            client.checkExists().forPath("/");
            sessions.add(client.getZookeeperClient().getZooKeeper().getSessionId());
        }
        return sessions;
    }

    private static CuratorFramework connect(List<String> addresses) throws Exception {
        HostProvider hosts = new InOrder(addresses);
        CuratorFramework client = CuratorFrameworkFactory.builder()
                .connectString(String.join(",", addresses))
                .sessionTimeoutMs(30_000)
                .retryPolicy(new RetryUntilElapsed(PATIENCE_SECONDS * 1000, 50))
                .zookeeperFactory(
                        (text, timeout, watcher, readOnly) -> new ZooKeeper(text, timeout, watcher, readOnly, hosts))
                .build();
        client.start();
        check(client.blockUntilConnected(PATIENCE_SECONDS, TimeUnit.SECONDS), "the client connects");
        return client;
    }

    /** The client's own provider shuffles the addresses. */
    private static final class InOrder implements HostProvider {
        private final List<String> addresses;
        private int tried;

        InOrder(List<String> addresses) {
            this.addresses = List.copyOf(addresses);
        }

        @Override
        public int size() {
            return addresses.size();
        }

        @Override
        public InetSocketAddress next(long spinDelay) {
            String[] hostAndPort = addresses.get(tried++ % size()).split(":");
            return new InetSocketAddress(hostAndPort[0], Integer.parseInt(hostAndPort[1]));
        }

        @Override
        public void onConnected() {}

        @Override
        public boolean updateServerList(Collection<InetSocketAddress> servers, InetSocketAddress current) {
            return false;
        }
    }
}
