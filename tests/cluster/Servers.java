import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedReader;
import java.io.ByteArrayOutputStream;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.util.Arrays;
import java.util.Base64;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FsShell;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.hdfs.MiniDFSCluster;
import org.apache.hadoop.hdfs.MiniDFSNNTopology;
import org.apache.hadoop.net.NetUtils;
import org.apache.hadoop.security.Credentials;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.nodemanager.NodeManager;
import org.apache.hadoop.yarn.server.resourcemanager.ResourceManager;

/**
 * Hadoop's daemons in one JVM, configured by the files on the class path, for hadoop.py. Each line of standard input is
 * a command, with tabs between its words. Each answer is a line: a status, and in Base64 what the command printed. The
 * JVM ends with its input, so it never outlives the tests.
 */
public final class Servers {
  private final Configuration conf = new HdfsConfiguration();
  private MiniDFSCluster hdfs;
  private ResourceManager resourceManager;
  private NodeManager nodeManager;

  public static void main(String[] unused) throws Exception {
    PrintStream answers = System.out;
    System.setOut(System.err);
    Servers servers = new Servers();
    BufferedReader commands = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    for (String line; (line = commands.readLine()) != null; ) {
      ByteArrayOutputStream printed = new ByteArrayOutputStream();
      int status = 1;
      try {
        status = servers.run(line.split("\t"), new PrintStream(printed, true, UTF_8));
      } catch (Throwable error) {
        error.printStackTrace(new PrintStream(printed, true, UTF_8));
      }
      answers.println(status + " " + Base64.getEncoder().encodeToString(printed.toByteArray()));
    }
    if (servers.nodeManager != null) servers.nodeManager.stop(); // It ends the containers.
    Runtime.getRuntime().halt(0);
  }

  private int run(String[] words, PrintStream out) throws Exception {
    switch (words[0]) {
      case "start-hdfs" -> startHdfs();
      case "start-yarn" -> startYarn();
      case "activate" -> hdfs.transitionToActive(Integer.parseInt(words[1]));
      case "stand-by" -> hdfs.transitionToStandby(Integer.parseInt(words[1]));
      case "stop-namenode" -> hdfs.shutdownNameNode(Integer.parseInt(words[1]));
      case "start-namenode" -> hdfs.restartNameNode(Integer.parseInt(words[1]), false);
      case "write-token" -> writeToken(words[1], Credentials.SerializedFormat.valueOf(words[2]));
      case "shell" -> {
        return shell(Arrays.copyOfRange(words, 1, words.length), out);
      }
      default -> throw new IllegalArgumentException(words[0]);
    }
    return 0;
  }

  private void startHdfs() throws Exception {
    String service = conf.get("dfs.nameservices");
    MiniDFSNNTopology.NSConf nameNodes = new MiniDFSNNTopology.NSConf(service);
    for (String id : conf.getStrings("dfs.ha.namenodes." + service)) {
      String suffix = "-address." + service + "." + id;
      nameNodes.addNN(new MiniDFSNNTopology.NNConf(id)
          .setIpcPort(NetUtils.createSocketAddr(conf.get("dfs.namenode.rpc" + suffix)).getPort())
          .setHttpPort(NetUtils.createSocketAddr(conf.get("dfs.namenode.http" + suffix)).getPort()));
    }
    MiniDFSNNTopology topology = new MiniDFSNNTopology().addNameservice(nameNodes);
    hdfs = new MiniDFSCluster.Builder(new Configuration(conf)).nnTopology(topology).storagesPerDatanode(1).build();
    hdfs.transitionToActive(0);
  }

  private void startYarn() throws Exception {
    resourceManager = new ResourceManager();
    resourceManager.init(new YarnConfiguration());
    resourceManager.start();
    nodeManager = new NodeManager();
    nodeManager.init(new YarnConfiguration());
    nodeManager.start();
    while (resourceManager.getResourceScheduler().getNumClusterNodes() == 0) Thread.sleep(20);
  }

  /** As a client of YARN collects it for its containers. */
  private void writeToken(String file, Credentials.SerializedFormat format) throws Exception {
    Credentials credentials = new Credentials();
    new Path("/").getFileSystem(conf).addDelegationTokens("yarn", credentials);
    credentials.writeTokenStorageFile(new Path("file://" + file), conf, format);
  }

  private int shell(String[] arguments, PrintStream out) throws Exception {
    PrintStream log = System.err;
    System.setOut(out);
    System.setErr(out);
    try {
      return new FsShell(conf).run(arguments);
    } finally {
      System.setOut(log);
      System.setErr(log);
    }
  }
}
