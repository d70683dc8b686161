from django.urls import path

from annotator.demo import api

urlpatterns = [path("api/demo/", api.Demo.as_view())]
