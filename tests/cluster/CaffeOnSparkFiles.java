import java.io.ByteArrayOutputStream;
import java.io.ObjectOutputStream;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.Base64;
import java.util.List;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.BytesWritable;
import org.apache.hadoop.io.SequenceFile;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.io.compress.CompressionCodec;
import org.apache.hadoop.util.ReflectionUtils;
import scala.Tuple2;
import scala.Tuple6;

/**
 * Writes SequenceFiles of images with Hadoop's and Scala's own classes. Each line of the file that is named has tabs
 * between its words. It is "file", a path, NONE, RECORD or BLOCK, a codec and a block size, which start a file; or
 * "pair", an image in Base64, an id, a label, and optionally channels, height, width and whether the image is encoded.
 */
public final class CaffeOnSparkFiles {
  public static void main(String[] arguments) throws Exception {
    SequenceFile.Writer writer = null;
    for (String line : Files.readAllLines(Paths.get(arguments[0]))) {
      String[] words = line.split("\t");
      if (words[0].equals("file")) {
        if (writer != null) writer.close();
        writer = open(words);
      } else {
        writer.append(new BytesWritable(serialized(key(words))), new BytesWritable(Base64.getDecoder().decode(words[1])));
      }
    }
    writer.close();
  }

  private static SequenceFile.Writer open(String[] words) throws Exception {
    Configuration conf = new Configuration();
    conf.set("io.seqfile.compress.blocksize", words[4]);
    Class<?> codec = Class.forName("org.apache.hadoop.io.compress." + words[3] + "Codec");
    SequenceFile.Metadata metadata = new SequenceFile.Metadata();
    metadata.set(new Text("about"), new Text("images ".repeat(40)));
    return SequenceFile.createWriter(conf,
        SequenceFile.Writer.file(new Path("file://" + words[1])),
        SequenceFile.Writer.keyClass(BytesWritable.class),
        SequenceFile.Writer.valueClass(BytesWritable.class),
        SequenceFile.Writer.metadata(metadata),
        SequenceFile.Writer.compression(SequenceFile.CompressionType.valueOf(words[2]),
            (CompressionCodec) ReflectionUtils.newInstance(codec, conf)));
  }

  /** Equal strings are one object, which Java writes once. The id "foreign" makes a key of another shape. */
  private static Object key(String[] words) {
    String id = words[2].intern();
    String label = words[3].intern();
    if (id.equals("foreign")) return new Tuple2<>(id, new java.util.HashMap<String, List<String>>());
    if (words.length == 4) return new Tuple2<>(id, label);
    return new Tuple6<>(id, label, Integer.valueOf(words[4]), Integer.valueOf(words[5]), Integer.valueOf(words[6]),
        Boolean.valueOf(words[7]));
  }

  private static byte[] serialized(Object key) throws Exception {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (ObjectOutputStream stream = new ObjectOutputStream(bytes)) {
      stream.writeObject(key);
    }
    return bytes.toByteArray();
  }
}
