FROM python:3.11-slim

COPY requirements.txt /source/
RUN pip install --no-cache-dir --requirement /source/requirements.txt
COPY . /source
RUN pip install --no-cache-dir --no-deps /source \
    && useradd --create-home contourloop \
    && install --directory --owner=contourloop /files /backups

USER contourloop
EXPOSE 8000
ENTRYPOINT ["contourloop"]
CMD ["serve", "--host=0.0.0.0"]
